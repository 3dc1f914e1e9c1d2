#pragma once

#include <functional>

#include "tasks/study/ledger.hpp"

namespace mote::study {

struct RunOptions {
    std::filesystem::path executable;
    size_t slots = 1, threads = 1;  ///< processes at once, and threads in each

    /// Whether a job waits or runs in Slurm's queue.
    std::function<bool(const Job&)> is_queued = [](const Job&) { return false; };
    std::function<void(const Job&, const Standing&)> on_end = [](const Job&, const Standing&) {};
    std::function<void()> on_wait = [] {};  ///< while all that is left is with others
};

/// Runs the jobs that are due, each once, in child processes. It waits for those that others are running. After SIGINT
/// or SIGTERM it stops its children, and returns when they have saved. The result is how many it started.
size_t run_jobs(Ledger& ledger, const RunOptions& options);

/// The same for one job, as a task of Slurm's arrays. On SIGUSR1, the warning of the time limit, a training job saves
/// and goes back into the queue.
Standing run_task(Ledger& ledger, size_t job, RunOptions options);

}  // namespace mote::study
