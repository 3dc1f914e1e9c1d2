#include "tasks/study/queue.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/process.hpp"
#include "core/text.hpp"

namespace mote::study {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> words_of(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

/// The id of the last task of an array is that of the whole array, so a task is named by its index.
std::string own_task() {
    const char *array = std::getenv("SLURM_ARRAY_JOB_ID"), *index = std::getenv("SLURM_ARRAY_TASK_ID");
    if (array != nullptr && index != nullptr) return fmt::format("{}_{}", array, index);
    throw Error(Fault::usage, "expected to be a task of a Slurm array, found no SLURM_ARRAY_JOB_ID",
                "use 'mote study run'");
}

std::string output_of(const std::vector<std::string>& command, const std::string& what, const std::string& hint) {
    const DeferInterrupts finish_it;
    const Captured call = capture(command);
    if (call.code != 0) throw Error(Fault::failed, fmt::format("{}: {}", what, trimmed(call.errors)), hint);
    return call.output;
}

/// Slurm accepts a job that asks for more than its partition or account allows, and leaves it pending.
bool waits_for_ever(const std::string& reason) {
    return reason == "PartitionConfig" || reason == "BadConstraints" || reason.starts_with("Invalid") ||
           (reason.starts_with("Partition") && reason.ends_with("Limit")) || reason.find("PerJob") != std::string::npos;
}

/// The command, without the variables by which a user narrows it to some jobs, or sends it to other clusters.
std::vector<std::string> unfiltered(const std::vector<std::string>& command) {
    std::vector<std::string> words{"/usr/bin/env"};
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string variable = *entry, name = variable.substr(0, variable.find('='));
        if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name == "SLURM_CLUSTERS")
            words.insert(words.end(), {"-u", name});
    }
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

/// Unless it is given states, squeue lists every job that has not ended, such as one that is COMPLETING.
Captured list_tasks(const std::string& cluster) {
    std::vector<std::string> command{
        "squeue", "--noheader", "--all", "--array", fmt::format("--user={}", getuid()), "--format=%j:%i %r"};
    if (!cluster.empty()) command.push_back("--clusters=" + cluster);
    return capture(unfiltered(command));
}

/// From "NAME:TASK" to why it waits.
using Reasons = std::map<std::string, std::string>;

Reasons reasons_in(const std::string& listing) {
    Reasons reasons;
    std::istringstream lines(listing);
    for (std::string name, reason; lines >> name && std::getline(lines, reason);) reasons[name] = trimmed(reason);
    return reasons;
}

}  // namespace

std::vector<fs::path> submitted_ids(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder / "slurm", absent)) {
        const fs::path& path = entry.path();
        if (path.extension() == ".id") files.push_back(path);
    }
    return files;
}

Queue Queue::of(const fs::path& folder) {
    Queue queue;
    std::map<std::string, Reasons> by_cluster;
    for (fs::path path : submitted_ids(folder)) {
        const std::string answer(trimmed(read_file(path))), id = answer.substr(0, answer.find(';'));
        const std::string cluster = id == answer ? "" : answer.substr(id.size() + 1);
        if (!by_cluster.contains(cluster)) {
            const Captured call = list_tasks(cluster);
            if (call.code != 0) return {{}, "", "", fmt::format("squeue failed: {}", trimmed(call.errors))};
            by_cluster[cluster] = reasons_in(call.output);
        }
        if (!fs::exists(path.replace_extension(".jobs"))) continue;
        const Reasons& reasons = by_cluster[cluster];
        size_t index = 0;
        for (const std::string& job : words_of(read_file(path))) {
            const std::string task = fmt::format("{}_{}", id, index++);
            const auto held = reasons.find(fmt::format("mote-{}:{}", path.stem().string(), task));
            if (held == reasons.end()) continue;
            queue.tasks.emplace(job, task);
            queue.cluster = cluster;
            if (waits_for_ever(held->second)) queue.obstacle = held->second;
        }
    }
    return queue;
}

void Queue::mark(const std::vector<Job>& jobs, std::vector<Standing>& standings) const {
    for (size_t index = 0; index < jobs.size(); ++index) {
        const auto task = tasks.find(jobs[index].name);
        if (task != tasks.end() && standings[index].is_due())
            standings[index] = {JobState::queued, "as " + task->second};
    }
}

std::vector<std::string> submit(const fs::path& submitter) {
    return words_of(output_of({"/bin/bash", submitter.string()}, "the jobs could not be submitted",
                              "correct the options, or leave out --slurm; running again submits what is left"));
}

void signal_own_steps() {
    output_of(unfiltered({"scancel", "--signal=TERM", own_task()}), "training could not be told to save", "");
}

void requeue_own_task() {
    output_of(unfiltered({"scontrol", "requeue", own_task()}), "the task could not be queued again",
              "'mote study run --slurm' resumes it");
}

}  // namespace mote::study
