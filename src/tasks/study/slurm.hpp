#pragma once

#include <map>

#include "tasks/study/queue.hpp"
#include "tasks/study/resources.hpp"

namespace mote::study {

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

}  // namespace mote::study
