#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "../engine.hpp"
#include "../scenes.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "core/process.hpp"
#include "tasks/study/preflight.hpp"
#include "tasks/study/report.hpp"
#include "tasks/study/runner.hpp"
#include "tasks/study/slurm.hpp"
#include "tasks/study/tables.hpp"
#include "training/loop/recipe.hpp"

namespace mote {
namespace {

using namespace study;

constexpr double queue_seconds = 10;  // between two questions to Slurm
constexpr size_t most_draws = 20;

std::vector<Preview> draw_previews(const Settings& file, const std::string& label, const StudyData& data) {
    const Scenes scenes(file, label);
    if (const MoleculeSampler* molecule = scenes.molecule()) return {{molecule->scene(), molecule->frames()}};
    std::vector<Preview> previews;
    for (size_t index = 0; index < std::min(data.count.value_or(scenes.count()), most_draws); ++index) {
        throw_if_interrupted();
        const DrawnScene drawn = scenes.draw(data.scene_seed(), index);
        previews.push_back({drawn.start.scene(), drawn.frames});
    }
    return previews;
}

/// The first two columns are names, and the others numbers.
std::string aligned(const std::vector<std::vector<std::string>>& rows) {
    std::vector<size_t> widths(rows.front().size());
    for (const auto& row : rows) {
        for (size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
    }
    std::string text;
    for (const auto& row : rows) {
        for (size_t k = 0; k < row.size(); ++k)
            text += fmt::format(fmt::runtime(k < 2 ? "{:<{}}  " : "{:>{}}  "), row[k], widths[k]);
        text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
    return text;
}

std::string line_of(const Job& job, const Standing& standing) {
    return fmt::format("{:8}  {}{}{}", name_of(standing.state), job.name, standing.detail.empty() ? "" : ": ",
                       standing.detail);
}

/// A study, and what its folder holds.
class OpenStudy {
public:
    OpenStudy(Context& context, const std::filesystem::path& file, const std::filesystem::path& folder)
        : study(read_study(file)), plan(make_plan(study)), ledger(folder, plan.jobs), console_(context.console) {}

    /// The queue comes first, so that a job that ends in between is not taken for missing.
    void look() {
        queue = Queue::of(ledger.folder());
        if (!queue.failure.empty()) console_.warn(queue.failure + "; jobs that are queued show as missing");
        if (!queue.obstacle.empty()) {
            console_.warn(
                fmt::format("Slurm will not start the queued jobs, for the reason {}; cancel them with scancel, "
                            "and submit again with other --cpus, --memory, --time, --partition or --account",
                            queue.obstacle));
        }
        standings = ledger.survey();
        queue.mark(plan.jobs, standings);
    }

    /// Prints `text` and the number of jobs in each state.
    void tell(Json object, const std::string& text) const {
        std::vector<std::string> counts;
        for (size_t state = 0; state < state_names.size(); ++state) {
            const auto count = std::ranges::count(standings, static_cast<JobState>(state), &Standing::state);
            object[state_names[state]] = count;
            if (count > 0) counts.push_back(fmt::format("{} {}", count, state_names[state]));
        }
        for (size_t index = 0; index < standings.size(); ++index) {
            const Job& job = plan.jobs[index];
            object["jobs"].push_back({{"name", job.name},
                                      {"status", name_of(standings[index].state)},
                                      {"detail", standings[index].detail},
                                      {"command", "mote " + shell_line(job.arguments)},
                                      {"output", (ledger.folder() / job.output).string()},
                                      {"log", ledger.log_of(job).string()}});
        }
        console_.result(std::move(object), fmt::format("{}jobs: {}", text, fmt::join(counts, ", ")));
    }

    std::vector<std::string> lines(bool only_problems) const {
        std::vector<std::string> all;
        for (size_t index = 0; index < standings.size(); ++index) {
            if (!only_problems || !standings[index].usable) all.push_back(line_of(plan.jobs[index], standings[index]));
        }
        return all;
    }

    int status(Json object = Json::object(), const std::string& more = "") const {
        tell(std::move(object), fmt::format("{}\n{}", fmt::join(lines(false), "\n"), more));
        return exit_code::done;
    }

    int collect(Json object = Json::object()) const {
        const std::filesystem::path& folder = ledger.folder();
        const std::vector<std::string> problems = lines(true);
        const Results results = gather(study, plan, folder, standings);
        object.update({{"results", (folder / "results.csv").string()},
                       {"report", (folder / "report.html").string()},
                       {"summary", rows_of(results.pooled, true)}});
        write_file(folder / "results.csv", to_csv(rows_of(results.by_seed, false)));
        write_file(folder / "summary.csv", to_csv(object["summary"]));
        write_file(folder / "report.html", render_study(study, results.pooled, folder, problems, make_native_stepper));
        std::string text = aligned(summary_of(results.pooled)) + "\n";
        for (const std::string& problem : problems) text += problem + "\n";
        if (!problems.empty())
            console_.warn(fmt::format("{} of {} jobs have no result; logs are in {}", problems.size(), standings.size(),
                                      (folder / "jobs").string()));
        tell(std::move(object),
             text + fmt::format("wrote results.csv, summary.csv and report.html in {}\n", folder.string()));
        return problems.empty() ? exit_code::done : exit_code::failed;
    }

    Study study;
    Plan plan;
    Ledger ledger;
    Queue queue;
    std::vector<Standing> standings;

private:
    Console& console_;
};

class StudyVerb final : public Verb {
public:
    void declare(Command& command) override {
        command.option("ACTION", action_, "run, status or collect; Slurm's tasks call 'job' with a job's name");
        command.offer({"run", "status", "collect"});
        command.option("STUDY.toml", file_, "The study file");
        command.output(folder_, force_, "The folder for data, models, logs, results.csv and report.html");
        command.count("--jobs", jobs_, "Jobs at once; default: one for each thread, or as many as Slurm allows");
        command.flag("--dry-run", dry_run_,
                     "Check the study and write its settings files and scripts, but start nothing");
        command.flag("--slurm", slurm_, "Submit the jobs as arrays, and return");
        command.option("--partition", asked_.partition, "For Slurm; this and the next five override the study file");
        command.option("--account", asked_.account, "The account to charge");
        command.option("--time", asked_.time, "The limit for each job, such as 2:00:00; training goes on in a new one");
        command.option("--memory", asked_.memory, "For each job, all its ranks together, such as 4G");
        command.count("--cpus", asked_.cpus, "For each job or rank; default: 1");
        command.count("--gpus", asked_.gpus, "For each job, all its ranks together");
    }

    int run(Context& context) override {
        check_usage();
        if (action_ == "job") return run_one(context);
        OpenStudy opened(context, file_, folder_);
        if (action_ == "run") return start(context, opened);
        if (action_ == "collect" && !std::filesystem::exists(folder_ / "jobs.json")) {
            throw Error(Fault::failed, folder_.string() + ": expected the folder of a study, found no jobs.json",
                        "'mote study run' comes first");
        }
        if (action_ == "collect") opened.ledger.require_inputs_safe();
        opened.look();
        return action_ == "status" ? opened.status() : opened.collect();
    }

private:
    void check_usage() const {
        if (const std::vector<std::string> actions{"run", "status", "collect", "job"};
            std::ranges::count(actions, action_) == 0) {
            throw Error(Fault::usage, fmt::format("expected run, status or collect, found '{}'", action_),
                        suggest(action_, actions));
        }
        if (const auto [key, why] = asked_.problem(); !key.empty())
            throw Error(Fault::usage, fmt::format("--{}: {}", key, why), "correct it");
        if (!slurm_ && asked_ != Resources()) {
            throw Error(Fault::usage, "expected --slurm beside an option for Slurm, found none", "add --slurm");
        }
    }

    int start(Context& context, OpenStudy& opened) const {
        opened.ledger.claim(opened.study.path, force_);
        if (const auto standings = opened.ledger.survey();
            force_ || std::ranges::any_of(standings, &Standing::is_due)) {
            preflight(opened.study,
                      {draw_previews, [](const Settings& file, bool molecular) { read_recipe(file, molecular); }});
        }
        opened.ledger.prepare();
        if (force_ && !dry_run_) opened.ledger.forget();
        if (slurm_) return hand_to_slurm(context, opened);
        opened.look();
        return dry_run_ ? opened.status() : run_here(context, opened);
    }

    int run_here(Context& context, OpenStudy& opened) const {
        Console& console = context.console;
        const size_t slots = jobs_.value_or(thread_count());
        RunOptions options{context.executable(), slots, std::max<size_t>(thread_count() / slots, 1)};
        Stopwatch since_asked;
        options.is_queued = [&](const Job& job) {
            if (since_asked.seconds() > queue_seconds && opened.queue.failure.empty()) {
                opened.queue = Queue::of(opened.ledger.folder());
                since_asked = {};
            }
            return opened.queue.tasks.contains(job.name);
        };
        size_t ended = 0;
        options.on_end = [&](const Job& job, const Standing& standing) {
            if (standing.state == JobState::failed)
                console.warn(fmt::format("{} failed: {}", job.name, standing.detail));
            console.progress("study", ++ended, opened.plan.jobs.size(), job.name);
        };
        options.on_wait = [&] { console.note("waiting for jobs that Slurm or another run has"); };
        const Json object{{"started", run_jobs(opened.ledger, options)}};
        if (interrupt_signal() == 0) {
            opened.look();
            return opened.collect(object);
        }
        opened.standings = opened.ledger.survey();
        opened.tell(object, "stopped; repeat the command to go on\n");
        return exit_code::resumable;
    }

    int hand_to_slurm(Context& context, OpenStudy& opened) const {
        const Lock submitting(opened.ledger.folder() / "jobs" / "submit.lock");
        submitting.take();
        opened.look();
        if (!opened.queue.failure.empty() && !dry_run_) {
            throw Error(Fault::failed, "nothing was submitted, since earlier jobs may still be queued",
                        "try again when squeue works");
        }
        SlurmOptions options{context.executable(), opened.study.path, opened.study.resources, jobs_};
        for (auto& [verb, resources] : options.resources) resources = resources.with(asked_);
        const Submission submission = write_scripts(opened.ledger, opened.standings, opened.queue, options);
        Json object{{"scripts", submission.scripts}, {"submitted", 0}, {"slurm_ids", Json::array()}};
        if (submission.jobs == 0) {
            const auto is_active = [](const Standing& s) {
                return s.state == JobState::running || s.state == JobState::queued;
            };
            return dry_run_ || std::ranges::any_of(opened.standings, is_active) ? opened.status(object)
                                                                                : opened.collect(object);
        }
        if (dry_run_)
            return opened.status(object,
                                 fmt::format("to submit them: bash {}\n", shell_word(submission.submitter.string())));
        const std::vector<std::string> ids = submit(submission.submitter);
        object.update({{"submitted", submission.jobs}, {"slurm_ids", ids}});
        opened.look();
        opened.tell(object, fmt::format("submitted {} jobs as {}; the last of these collects the results\n",
                                        submission.jobs, fmt::join(ids, ", ")));
        return exit_code::done;
    }

    int run_one(Context& context) const {
        Ledger ledger = Ledger::open(folder_);
        const auto job = std::ranges::find(ledger.jobs(), file_.string(), &Job::name);
        if (job == ledger.jobs().end()) {
            throw Error(Fault::usage,
                        fmt::format("{}: expected a job '{}', found none", folder_.string(), file_.string()),
                        "'mote study status' lists the jobs");
        }
        const Standing standing = run_task(ledger, static_cast<size_t>(job - ledger.jobs().begin()),
                                           {context.executable(), 1, thread_count()});
        context.console.result({{"name", job->name}, {"status", name_of(standing.state)}, {"detail", standing.detail}},
                               line_of(*job, standing));
        return standing.usable ? exit_code::done : exit_code::failed;
    }

    std::string action_;
    std::filesystem::path file_, folder_;
    std::optional<size_t> jobs_;
    bool force_ = false, dry_run_ = false, slurm_ = false;
    Resources asked_;
};

}  // namespace

std::unique_ptr<Verb> study_verb() { return std::make_unique<StudyVerb>(); }

}  // namespace mote
