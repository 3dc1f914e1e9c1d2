#include "tasks/study/slurm.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/process.hpp"
#include "core/text.hpp"

namespace mote::study {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_tasks = 1000;  // Slurm's default limit for an array

bool is_control(unsigned char letter) { return letter < ' '; }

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

std::vector<std::string> sbatch_options(const Array& array, const fs::path& folder, const SlurmOptions& options) {
    const Resources& resources = options.resources.at(array.verb);
    std::vector<std::string> lines{"--job-name=mote-" + array.name, "--output=" + log_pattern(array, folder),
                                   "--open-mode=append"};
    if (!array.jobs.empty()) {
        lines.push_back(fmt::format("--array=0-{}{}", array.jobs.size() - 1,
                                    options.at_once ? fmt::format("%{}", *options.at_once) : ""));
    }
    if (array.verb == "train") {
        const size_t warning = std::clamp<size_t>(resources.seconds().value_or(SIZE_MAX) / 4, 15, 120);
        lines.insert(lines.end(), {fmt::format("--signal=B:USR1@{}", warning), "--requeue"});
    }
    std::ranges::copy(resources.sbatch_options(array.ranks), std::back_inserter(lines));
    return lines;
}

std::string header(const Array& array, const fs::path& folder, const SlurmOptions& options) {
    std::string text = "#!/bin/bash\n";
    for (const std::string& line : sbatch_options(array, folder, options)) text += directive(line);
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

/// Those that would spoil the submission, and that no option overrides.
std::string variables_to_unset(const Queue& queue, const SlurmOptions& options) {
    // The last three are inherited within an allocation, and srun refuses a job that has two of them.
    std::string names = "SBATCH_ARRAY_INX SBATCH_WAIT SLURM_MEM_PER_CPU SLURM_MEM_PER_GPU SLURM_MEM_PER_NODE";
    if (std::ranges::any_of(options.resources, [](const auto& entry) { return entry.second.gpus.has_value(); }))
        names += " SBATCH_GRES SBATCH_GPUS SBATCH_GPUS_PER_NODE SBATCH_GPUS_PER_TASK";
    return queue.tasks.empty() ? names : names + " SBATCH_CLUSTERS SLURM_CLUSTERS";
}

std::string submitter_text(const std::vector<Array>& arrays, const fs::path& folder, const Queue& queue,
                           const SlurmOptions& options) {
    std::string text =
        fmt::format(R"(#!/bin/bash
# Submits the arrays in order. Their ids are kept, so that mote can tell which jobs are queued.
# The options stand here too, since variables such as SBATCH_ACCOUNT override a script's #SBATCH lines.
set -eu
cd {}
unset {}

# Jobs can wait only for those of their own cluster, so all follow the first.
cluster={}

# Sets the variable named by $1 to the array's id.
submit() {{
    local answer
    answer=$(sbatch --parsable "${{@:2}}" ${{cluster:+"--clusters=$cluster"}} "slurm/$1.sbatch")
    answer=${{answer##*$'\n'}}
    echo "$answer" > "slurm/$1.id"
    if [[ $answer == *";"* ]]; then cluster=${{answer#*;}}; fi
    printf -v "$1" %s "${{answer%%;*}}"
}}

)",
                    shell_word(folder.string()), variables_to_unset(queue, options), shell_word(queue.cluster));
    std::vector<std::string> variables;
    for (const Array& array : arrays) {
        const std::string after =
            array.after.empty() ? "" : fmt::format(" --dependency=\"afterany:{}\"", fmt::join(array.after, ":"));
        text += fmt::format("submit {} {}{}\n", array.name, shell_line(sbatch_options(array, folder, options)), after);
        variables.push_back(array.variable());
    }
    return text + fmt::format("echo \"{}\"\n", fmt::join(variables, " "));
}

/// New jobs wait for the queued ones, and so must go to their cluster.
void require_cluster_of(const Queue& queue, const std::string& asked) {
    if (queue.tasks.empty() || asked.empty() || asked == "all") return;
    if (("," + asked + ",").find("," + queue.cluster + ",") != std::string::npos) return;
    throw Error(Fault::failed,
                fmt::format("expected this study's queued jobs on {}, as --clusters says, found them on {}", asked,
                            queue.cluster.empty() ? "the local cluster" : queue.cluster),
                "wait for them to end, or cancel them with scancel");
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

}  // namespace

Submission write_scripts(const Ledger& ledger, const std::vector<Standing>& standings, const Queue& queue,
                         const SlurmOptions& options) {
    const std::vector<Array> arrays = arrange(ledger, standings, queue);
    if (!arrays.empty()) require_cluster_of(queue, options.resources.at("collect").clusters());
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
        write_file(submission.submitter = folder / "submit.sh",
                   submitter_text(arrays, ledger.folder(), queue, options));
    return submission;
}

}  // namespace mote::study
