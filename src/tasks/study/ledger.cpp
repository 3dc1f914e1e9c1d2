#include "tasks/study/ledger.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/inputs.hpp"
#include "core/nesting.hpp"
#include "core/process.hpp"

namespace mote::study {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, name, arguments, ranks, needs, inputs, output, settings_file, settings)

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* list_name = "jobs.json";

struct Record {
    std::string state, detail, hash, output_hash;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, state, detail, hash, output_hash)

json read_study_json(const fs::path& path) { return parse_json<json>(read_file(path), path.string()); }

/// One that is absent or damaged is empty.
Record read_record(const fs::path& path) {
    try {
        return fs::exists(path) ? read_study_json(path).get<Record>() : Record{};
    } catch (const json::exception&) {
        return {};
    }
}

void write_record(const fs::path& path, const Record& record) {
    write_file(path, json(record).dump(2, ' ', false, json::error_handler_t::replace) + "\n");
}

void write_if_changed(const fs::path& path, const std::string& text) {
    if (!fs::exists(path) || read_file(path) != text) write_file(path, text);
}

}  // namespace

Ledger::Ledger(const fs::path& folder, std::vector<Job> jobs)
    : folder_(fs::weakly_canonical(fs::absolute(folder))), jobs_(std::move(jobs)) {}

Ledger Ledger::open(const fs::path& folder) {
    try {
        auto jobs = read_study_json(folder / list_name).get<std::vector<Job>>();
        for (size_t index = 0; index < jobs.size(); ++index) {
            const auto is_later = [&](size_t need) { return need >= index; };
            if (jobs[index].arguments.empty() || std::ranges::any_of(jobs[index].needs, is_later)) jobs.clear();
        }
        if (!jobs.empty()) return {folder, std::move(jobs)};
    } catch (const json::exception&) {  // NOLINT(bugprone-empty-catch): reported below
    }
    throw Error(Fault::input, (folder / list_name).string() + ": expected a study's jobs, found a damaged file",
                "'mote study run' writes it again");
}

void Ledger::claim(const fs::path& study_file, bool force) const {
    const auto refuse = [](const fs::path& path, const char* problem, const char* hint) {
        throw Error(Fault::usage, fmt::format("{}: {}", path.string(), problem), hint);
    };
    if (fs::exists(folder_) && !fs::is_directory(folder_))
        refuse(folder_, "expected a folder, found a file", "choose another name");
    std::set<fs::path> inputs{study_file};
    for (const Job& job : jobs_) inputs.insert(job.inputs.begin(), job.inputs.end());
    for (const Job& job : jobs_) {
        for (const std::string& name : {job.output, job.settings_file}) {
            if (inputs.contains(folder_ / name))
                refuse(folder_ / name, "the output is also an input", "choose another folder");
        }
    }
    require_inputs_safe();
    if (force || fs::exists(folder_ / list_name)) return;
    for (const char* name :
         {"results.csv", "summary.csv", "report.html", "data", "models", "evaluations", "jobs", "slurm"}) {
        if (fs::exists(folder_ / name) && !fs::exists(folder_ / list_name)) {  // another run may have just begun
            refuse(folder_ / name, "already exists, and is not of a study", "choose another folder, or pass --force");
        }
    }
}

void Ledger::require_inputs_safe() const {
    std::vector<fs::path> outputs{"results.csv", "summary.csv", "report.html", list_name};
    for (const Job& job : jobs_) {
        for (const fs::path input : job.inputs) {
            if (input.is_absolute()) note_input(input);  // the others are outputs of earlier jobs
        }
        outputs.insert(outputs.end(), {job.output, checkpoint_of(job), log_of(job), file_of(job, ".json")});
        if (job.verb() == "train") outputs.push_back(fs::path(job.output).replace_extension(".log.csv"));
        if (!job.settings_file.empty()) outputs.emplace_back(job.settings_file);
    }
    for (const fs::path& output : outputs) require_not_input(folder_ / output);
}

void Ledger::prepare() const {
    write_if_changed(folder_ / list_name, json(jobs_).dump(2) + "\n");
    fs::create_directories(folder_ / "jobs");
    for (const Job& job : jobs_) {
        if (!Lock::is_held(lock_of(job))) write_settings(job);
    }
}

void Ledger::forget() const {
    for (const Job& job : jobs_) fs::remove(file_of(job, ".json"));
}

std::vector<Standing> Ledger::survey() {
    std::vector<Standing> all;
    for (const Job& job : jobs_) {
        const auto lacking = std::ranges::find_if(job.needs, [&](size_t need) { return !all[need].usable; });
        if (Lock::is_held(lock_of(job))) {
            all.push_back({JobState::running, ""});
        } else if (lacking == job.needs.end()) {
            all.push_back(recorded(job));
        } else {
            const bool had_output = !read_record(file_of(job, ".json")).output_hash.empty();
            all.push_back({had_output ? JobState::stale : JobState::missing, "needs " + jobs_[*lacking].name});
        }
    }
    return all;
}

Standing Ledger::recorded(const Job& job) {
    const Record record = read_record(file_of(job, ".json"));
    const auto known = std::ranges::find(state_names, record.state);
    if (known == state_names.end()) return {JobState::missing, ""};
    const auto state = static_cast<JobState>(known - state_names.begin());
    if (record.hash != hash_of(job)) return {JobState::stale, "its settings or inputs have changed"};
    if (state == JobState::missing && fs::exists(checkpoint_of(job))) return {state, "stopped; it will resume"};
    if (record.output_hash.empty()) return {state, record.detail};
    if (!fs::is_regular_file(folder_ / job.output)) return {JobState::missing, job.output + " is gone"};
    if (record.output_hash != content_hash(job.output)) return {JobState::stale, job.output + " has changed"};
    return {state, record.detail, true};
}

std::string Ledger::begin(const Job& job) {
    std::string hash = hash_of(job);
    if (read_record(file_of(job, ".json")).hash != hash) fs::remove(checkpoint_of(job));
    remove_partials(folder_ / job.output);
    write_settings(job);
    write_record(file_of(job, ".json"), {name_of(JobState::missing), "stopped before it finished", hash, ""});
    return hash;
}

Standing Ledger::end(const Job& job, const std::string& hash, JobState state, std::string detail) {
    const std::string output_hash = state == JobState::done ? content_hash(job.output) : "";
    if (state == JobState::done && job.verb() == "evaluate") {
        const json result = read_study_json(folder_ / job.output);
        if (result.at("diverged") != 0) {
            state = JobState::diverged;
            detail = fmt::format("{} of {} rollouts", result.at("diverged").dump(), result.at("trajectories").dump());
        }
    }
    write_record(file_of(job, ".json"), {name_of(state), detail, hash, output_hash});
    return recorded(job);
}

fs::path Ledger::checkpoint_of(const Job& job) const { return (folder_ / job.output).replace_extension(".checkpoint"); }

void Ledger::write_settings(const Job& job) const {
    if (!job.settings_file.empty()) write_if_changed(folder_ / job.settings_file, job.settings);
}

/// An input counts by its bytes and not by its name, so files may move.
std::string Ledger::hash_of(const Job& job) {
    std::vector<std::string> parts = job.arguments;
    for (const std::string& input : job.inputs) {
        std::erase(parts, input);
        parts.push_back(content_hash(input));
    }
    const std::string text = json{parts, job.settings, job.ranks}.dump();
    return hash_bytes(std::array<std::string_view, 1>{text});
}

std::string Ledger::content_hash(const fs::path& path) {
    const std::array file{folder_ / path};
    struct stat facts = {};
    if (stat(file[0].c_str(), &facts) != 0) return "absent";
    std::string& hash = hashes_[{static_cast<int64_t>(facts.st_dev), static_cast<int64_t>(facts.st_ino), facts.st_size,
                                 facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec}];
    if (hash.empty()) hash = hash_files(file);
    return hash;
}

}  // namespace mote::study
