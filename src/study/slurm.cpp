#include "study/slurm.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "study/process.hpp"

// In FOLDER/slurm, each array has NAME.sbatch, NAME.jobs with a job's name on each line and, once submitted, NAME.id.
namespace mote::study {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_tasks = 1000;  // Slurm's default limit for an array

bool is_control(unsigned char letter) { return letter < ' '; }

std::vector<std::string> words_of(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

std::vector<fs::path> submitted_ids(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder / "slurm", absent)) {
        const fs::path& path = entry.path();
        if (path.extension() == ".id") files.push_back(path);
    }
    return files;
}

/// sbatch reads its lines itself: it knows quotes, backslashes and comments, and expands nothing.
std::string directive(const std::string& option) {
    const size_t value = option.find('=') + 1;
    if (option.find_first_of(" \"'\\#") == option.npos) return "#SBATCH " + option + "\n";
    std::string line = "#SBATCH ";
    const size_t start = option.find_first_of(" \"'\\#") < value ? 0 : value;
    line += option.substr(0, start) + '"';
    for (const char letter : option.substr(start))
        line += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    return line + "\"\n";
}

struct Array {
    std::string name, verb;
    size_t ranks;
    std::set<std::string> after;  ///< ids, or the variables that will hold them
    std::vector<const Job*> jobs;

    std::string variable() const { return "$" + name; }
};

/// Slurm expands % in the whole path, even in the working folder. A backslash turns that off, for %a too, so under such
/// a folder the tasks share one log.
std::string log_pattern(const Array& array, const fs::path& folder) {
    const std::string path = (folder / "slurm" / array.name).string();
    if (std::ranges::any_of(path, is_control)) {
        throw Error(Fault::usage, "expected a folder whose path is one line, found a control character in it",
                    "choose another folder");
    }
    const char special = path.find('\\') == path.npos ? '%' : '\\';
    std::string pattern;
    for (const char letter : path) pattern.append(letter == special ? 2 : 1, letter);
    return pattern + (special == '%' && !array.jobs.empty() ? "_%a.log" : ".log");
}

std::string header(const Array& array, const fs::path& folder, const SlurmOptions& options) {
    const Resources& resources = options.resources.at(array.verb);
    std::vector<std::string> lines{"--job-name=mote-" + array.name, "--output=" + log_pattern(array, folder),
                                   "--open-mode=append"};
    if (!array.jobs.empty()) {
        lines.push_back(fmt::format("--array=0-{}{}", array.jobs.size() - 1,
                                    options.at_once ? fmt::format("%{}", *options.at_once) : ""));
    }
    lines.push_back(fmt::format("--ntasks={}", array.ranks));
    lines.push_back(fmt::format("--cpus-per-task={}", resources.cpus.value_or(1)));
    for (const auto& [name, value] : {std::pair{"--partition=", resources.partition},
                                      {"--account=", resources.account},
                                      {"--time=", resources.time},
                                      {"--mem=", resources.memory}}) {
        if (!value.empty()) lines.push_back(name + value);
    }
    if (const size_t gpus = resources.gpus.value_or(0); gpus > 0) lines.push_back(fmt::format("--gres=gpu:{}", gpus));
    if (array.verb == "train") {
        const size_t warning = std::clamp<size_t>(resources.seconds().value_or(SIZE_MAX) / 4, 15, 120);
        lines.insert(lines.end(), {fmt::format("--signal=B:USR1@{}", warning), "--requeue"});
    }
    lines.insert(lines.end(), resources.options.begin(), resources.options.end());
    std::string text = "#!/bin/bash\n";
    for (const std::string& line : lines) text += directive(line);
    return text + "set -eu\n";
}

std::string body(const Array& array, const fs::path& folder, const SlurmOptions& options) {
    const std::string mote = shell_word(options.executable.string()), output = shell_word(folder.string());
    if (array.jobs.empty()) {
        return fmt::format("\nexec {} study collect {} -o {}\n", mote, shell_word(options.study_file.string()), output);
    }
    std::string text = "\njobs=(\n";
    for (const Job* job : array.jobs) {
        std::string command = shell_line(job->arguments);
        std::ranges::replace_if(command, is_control, '?');
        text += fmt::format("    # mote {}\n    {}\n", command, shell_word(job->name));
    }
    text += ")\n\n# This runs the command above unless it is done, and records its hashes. Its log is in jobs/.\n";
    if (array.verb == "train")
        text += "# At the warning of the time limit, training saves and the task is queued again.\n";
    return text + fmt::format("exec {} study job \"${{jobs[SLURM_ARRAY_TASK_ID]}}\" -o {}\n", mote, output);
}

std::string submitter_text(const std::vector<Array>& arrays, const fs::path& folder) {
    std::string text = fmt::format(R"(#!/bin/bash
# Submits the arrays in order. Their ids are kept, so that mote can tell which jobs are queued.
set -eu
cd {}

submit() {{
    local id
    id=$(sbatch --parsable "${{@:2}}" "slurm/$1.sbatch") || exit
    echo "${{id%%;*}}" | tee "slurm/$1.id"
}}

)",
                                   shell_word(folder.string()));
    std::vector<std::string> variables;
    for (const Array& array : arrays) {
        const std::string after =
            array.after.empty() ? "" : fmt::format(" --dependency=\"afterany:{}\"", fmt::join(array.after, ":"));
        text += fmt::format("{0}=$(submit {0}{1})\n", array.name, after);
        variables.push_back(array.variable());
    }
    return text + fmt::format("echo \"{}\"\n", fmt::join(variables, " "));
}

/// Jobs share an array if they have the same verb and ranks and wait for the same arrays. A queued job whose input is
/// submitted anew is submitted again behind it; whichever of its tasks comes second finds nothing to do.
std::vector<Array> arrange(const Ledger& ledger, const std::vector<Standing>& standings, const Queue& queue) {
    const std::vector<Job>& jobs = ledger.jobs();
    size_t number = 0;
    for (const fs::path& id : submitted_ids(ledger.folder())) {
        const std::string name = id.stem().string();
        number = std::max(number, static_cast<size_t>(parse_number(name.substr(name.find('_') + 1)).value_or(0)));
    }
    std::vector<Array> arrays;
    std::map<size_t, std::string> placed;
    std::set<std::string> everything;
    for (const std::string verb : {"generate", "import", "train", "evaluate"}) {
        for (size_t index = 0; index < jobs.size(); ++index) {
            const Job& job = jobs[index];
            if (job.verb() != verb) continue;
            std::set<std::string> after;
            bool due = standings[index].is_due(), possible = true;
            for (const size_t need : job.needs) {
                const auto [first, last] = queue.tasks.equal_range(jobs[need].name);
                for (auto task = first; task != last; ++task) after.insert(task->second);
                if (placed.contains(need)) after.insert(placed[need]);
                due = due || (placed.contains(need) && standings[index].state == JobState::queued);
                const JobState state = standings[need].state;
                possible = possible && (standings[need].usable || placed.contains(need) || state == JobState::running ||
                                        state == JobState::queued);
            }
            if (!due || !possible) continue;
            auto array = std::ranges::find_if(arrays, [&](const Array& a) {
                return a.verb == verb && a.ranks == job.ranks && a.after == after && a.jobs.size() < most_tasks;
            });
            if (array == arrays.end())
                array = arrays.insert(array, {fmt::format("{}_{}", verb, ++number), verb, job.ranks, after, {}});
            array->jobs.push_back(&job);
            everything.insert(placed[index] = array->variable());
        }
    }
    for (const auto& [name, id] : queue.tasks) everything.insert(id.substr(0, id.find('_')));
    if (!arrays.empty()) arrays.push_back({fmt::format("collect_{}", ++number), "collect", 1, everything, {}});
    return arrays;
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

}  // namespace

Queue Queue::of(const fs::path& folder) {
    const std::vector<fs::path> ids = submitted_ids(folder);
    if (ids.empty()) return {};
    const Captured call = capture({"squeue", "--noheader", "--all", "--array", fmt::format("--user={}", getuid()),
                                   "--format=%j:%i %r", "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED"});
    if (call.code != 0) return {{}, "", fmt::format("squeue failed: {}", trimmed(call.errors))};
    std::map<std::string, std::string> reasons;
    std::istringstream lines(call.output);
    for (std::string name, reason; lines >> name && std::getline(lines, reason);) reasons[name] = trimmed(reason);
    Queue queue;
    for (fs::path path : ids) {
        const std::string id(trimmed(read_file(path)));
        if (!fs::exists(path.replace_extension(".jobs"))) continue;
        size_t index = 0;
        for (const std::string& job : words_of(read_file(path))) {
            const std::string task = fmt::format("{}_{}", id, index++);
            const auto held = reasons.find(fmt::format("mote-{}:{}", path.stem().string(), task));
            if (held == reasons.end()) continue;
            queue.tasks.emplace(job, task);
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

Submission write_scripts(const Ledger& ledger, const std::vector<Standing>& standings, const Queue& queue,
                         const SlurmOptions& options) {
    const std::vector<Array> arrays = arrange(ledger, standings, queue);
    const fs::path folder = ledger.folder() / "slurm";
    Submission submission;
    for (const Array& array : arrays) {
        std::string names;
        for (const Job* job : array.jobs) names += job->name + "\n";
        write_file(folder / (array.name + ".jobs"), names);
        write_file(submission.scripts.emplace_back(folder / (array.name + ".sbatch")),
                   header(array, ledger.folder(), options) + body(array, ledger.folder(), options));
        submission.jobs += array.jobs.size();
    }
    if (!arrays.empty())
        write_file(submission.submitter = folder / "submit.sh", submitter_text(arrays, ledger.folder()));
    return submission;
}

std::vector<std::string> submit(const Submission& submission) {
    return words_of(output_of({"/bin/bash", submission.submitter.string()}, "the jobs could not be submitted",
                              "correct the options, or leave out --slurm; running again submits what is left"));
}

void signal_own_steps() {
    output_of({"scancel", "--signal=TERM", own_task()}, "training could not be told to save", "");
}

void requeue_own_task() {
    output_of({"scontrol", "requeue", own_task()}, "the task could not be queued again",
              "'mote study run --slurm' resumes it");
}

}  // namespace mote::study
