#pragma once

#include <map>

#include "tasks/study/ledger.hpp"

// Calls to Slurm. In FOLDER/slurm, each array has NAME.sbatch, NAME.jobs with a job's name on each line and, once
// submitted, NAME.id with sbatch's answer: ID, or ID;CLUSTER.
namespace mote::study {

/// The files NAME.id.
std::vector<std::filesystem::path> submitted_ids(const std::filesystem::path& folder);

/// The tasks of a study that Slurm holds.
struct Queue {
    std::multimap<std::string, std::string> tasks;  ///< from a job's name to ids such as "12_3"
    std::string cluster;                            ///< that holds them; empty for the local one
    std::string obstacle;  ///< Slurm's reason, if it holds a task that can never start as it was submitted
    std::string failure;   ///< why Slurm could not be asked

    /// Asks only if something was submitted from this folder.
    static Queue of(const std::filesystem::path& folder);

    /// Turns due jobs that Slurm holds into queued ones.
    void mark(const std::vector<Job>& jobs, std::vector<Standing>& standings) const;
};

/// Returns Slurm's id for each script.
std::vector<std::string> submit(const std::filesystem::path& submitter);

// From within a task.
void signal_own_steps();
void requeue_own_task();

}  // namespace mote::study
