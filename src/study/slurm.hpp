#pragma once

#include <map>

#include "study/ledger.hpp"
#include "study/resources.hpp"

namespace mote::study {

/// The tasks of a study that Slurm holds.
struct Queue {
    std::multimap<std::string, std::string> tasks;  ///< from a job's name to ids such as "12_3"
    std::string obstacle;  ///< Slurm's reason, if it holds a task that can never start as it was submitted
    std::string failure;   ///< why Slurm could not be asked

    /// Asks only if something was submitted from this folder.
    static Queue of(const std::filesystem::path& folder);

    /// Turns due jobs that Slurm holds into queued ones.
    void mark(const std::vector<Job>& jobs, std::vector<Standing>& standings) const;
};

struct SlurmOptions {
    std::filesystem::path executable, study_file;
    std::map<std::string, Resources> resources;  ///< by verb
    std::optional<size_t> at_once;               ///< tasks of each array
};

struct Submission {
    size_t jobs = 0;
    std::vector<std::filesystem::path> scripts;  ///< for sbatch
    std::filesystem::path submitter;             ///< a shell script that submits them; empty if no job is due
};

/// Writes arrays for the due jobs, and a last job that collects. An array waits for the end of those that it needs,
/// however they end; each task then checks its own inputs. So a failure stops only what depends on it.
Submission write_scripts(const Ledger& ledger, const std::vector<Standing>& standings, const Queue& queue,
                         const SlurmOptions& options);

/// Returns Slurm's id for each script.
std::vector<std::string> submit(const Submission& submission);

// From within a task.
void signal_own_steps();
void requeue_own_task();

}  // namespace mote::study
