#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "tasks/study/plan.hpp"

namespace mote::study {

enum class JobState : uint8_t { done, diverged, failed, stale, missing, running, queued };
inline constexpr std::array state_names{"done", "diverged", "failed", "stale", "missing", "running", "queued"};
inline const char* name_of(JobState state) { return state_names.at(static_cast<size_t>(state)); }

struct Standing {
    JobState state;
    std::string detail;
    bool usable = false;  ///< its output is whole and current, as is that of an evaluation that saw rollouts diverge

    /// Whether `run` would start it. What diverged would only diverge again.
    bool is_due() const { return state == JobState::failed || state == JobState::stale || state == JobState::missing; }
};

/// A study's folder: its jobs, and a record of each with the hash of its settings and inputs and that of its output.
/// A record says `done` only once the output is in place, so whatever a killed job leaves counts for nothing.
class Ledger {
public:
    Ledger(const std::filesystem::path& folder, std::vector<Job> jobs);

    /// With the jobs that `prepare` last wrote there.
    static Ledger open(const std::filesystem::path& folder);

    const std::filesystem::path& folder() const { return folder_; }
    const std::vector<Job>& jobs() const { return jobs_; }
    std::filesystem::path log_of(const Job& job) const { return file_of(job, ".log"); }
    std::filesystem::path lock_of(const Job& job) const { return file_of(job, ".lock"); }

    /// Throws if the study would write over its own inputs or, unless forced, over files that no study wrote.
    void claim(const std::filesystem::path& study_file, bool force) const;

    /// Throws if a file of the folder is one that the study names or that the process has read. Call it before reading
    /// any of the folder's own.
    void require_inputs_safe() const;

    /// Writes the list of jobs and their scene and settings files.
    void prepare() const;

    /// Makes every job missing.
    void forget() const;

    /// The standing of every job. It knows nothing of Slurm's queue.
    std::vector<Standing> survey();

    /// What the record says of a job whose needs are usable, whoever may hold its lock.
    Standing recorded(const Job& job);

    /// For the holder of the job's lock: clears what earlier attempts left, except a checkpoint of the same work.
    /// Returns the hash of its settings and inputs.
    std::string begin(const Job& job);
    Standing end(const Job& job, const std::string& hash, JobState state, std::string detail);

private:
    std::filesystem::path file_of(const Job& job, const char* ending) const {
        return folder_ / "jobs" / (job.name + ending);
    }
    std::filesystem::path checkpoint_of(const Job& job) const;
    void write_settings(const Job& job) const;
    std::string hash_of(const Job& job);
    std::string content_hash(const std::filesystem::path& path);

    std::filesystem::path folder_;
    std::vector<Job> jobs_;
    std::map<std::array<int64_t, 5>, std::string> hashes_;  ///< by device, inode, size and time of change
};

}  // namespace mote::study
