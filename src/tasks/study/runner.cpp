#include "tasks/study/runner.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <list>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/process.hpp"
#include "tasks/study/queue.hpp"

namespace mote::study {
namespace {

namespace fs = std::filesystem;

constexpr int exit_diverged = 4, exit_resumable = 75;

std::atomic<bool> out_of_time{false};

/// A job in a child process.
class Attempt {
public:
    Attempt(Ledger& ledger, size_t index, std::unique_ptr<Lock> lock, const RunOptions& options, bool in_slurm)
        : index(index),
          job(ledger.jobs()[index]),
          ledger_(ledger),
          lock_(std::move(lock)),
          hash_(ledger.begin(job)),
          under_srun_(in_slurm && job.ranks > 1) {
        std::vector<std::string> command;
        const std::string ranks = std::to_string(job.ranks), threads = std::to_string(options.threads);
        if (job.ranks > 1) command = {"mpirun", "-n", ranks, "--bind-to", "none"};
        if (under_srun_) command = {"srun", "--mpi=pmix", "--ntasks", ranks, "--cpus-per-task", threads};
        command.push_back(options.executable.string());
        command.insert(command.end(), job.arguments.begin(), job.arguments.end());
        command.insert(command.end(), {"--threads", threads});

        const fs::path log_path = ledger.log_of(job);
        if (job.verb() == "evaluate") result_.emplace(ledger.folder() / job.output);
        GrowingFile(log_path).append(
            fmt::format("$ {}{}\n", shell_line(command), result_ ? " > " + shell_word(job.output) : ""));
        log_start_ = fs::file_size(log_path);
        const Descriptor log(log_path, O_WRONLY | O_APPEND);
        const Descriptor output(result_ ? result_->temporary() : log_path, O_WRONLY | O_CREAT | O_APPEND);
        child_ = std::make_unique<Child>(command, ledger.folder(), output, log, lock_.get());
    }

    /// A signal to srun would kill the ranks, so Slurm is asked to pass it on.
    void stop() {
        if (std::exchange(stopping_, true)) return;
        if (under_srun_ && interrupt_signal() == 0) return signal_own_steps();
        child_->terminate();
    }

    std::optional<int> exit_code() { return child_->exit_code(); }

    Standing finish(int code) {
        const bool stopped = stopping_ || code == exit_resumable || code == 128 + SIGINT || code == 128 + SIGTERM;
        if (code == 0 && result_) result_->commit();
        if (code == 0) return ledger_.end(job, hash_, JobState::done, "");
        if (stopped) return ledger_.end(job, hash_, JobState::missing, "stopped before it finished");
        return ledger_.end(job, hash_, code == exit_diverged ? JobState::diverged : JobState::failed, cause(code));
    }

    const size_t index;
    const Job& job;

private:
    std::string cause(int code) const {
        const std::string log = "\n" + read_file(ledger_.log_of(job)).substr(log_start_), mark = "\nerror: ";
        if (const size_t at = log.find(mark); at != log.npos) {
            return log.substr(at + mark.size(), log.find('\n', at + 1) - at - mark.size());
        }
        return code > 128 ? fmt::format("ended by a signal: {}", strsignal(code - 128))
                          : fmt::format("exit code {}", code);
    }

    Ledger& ledger_;
    std::unique_ptr<Lock> lock_;
    std::string hash_;
    bool under_srun_, stopping_ = false;
    size_t log_start_ = 0;
    std::optional<AtomicOutput> result_;
    std::unique_ptr<Child> child_;
};

class Runner {
public:
    Runner(Ledger& ledger, const RunOptions& options, std::optional<size_t> task)
        : ledger_(ledger),
          options_(options),
          task_(task),
          stages_(ledger.jobs().size(), Stage::lost),
          retry_(stages_.size()) {
        for (size_t index = 0; index < stages_.size(); ++index) {
            if (!task || index == *task) want(index);
        }
    }

    void run() {
        for (;; pause_briefly()) {
            reap();
            const bool stopping = interrupt_signal() != 0 || out_of_time;
            if (stopping) std::ranges::for_each(attempts_, &Attempt::stop);
            const bool open = !stopping && advance();
            if (attempts_.empty() && !open) return;
            if (attempts_.empty()) options_.on_wait();
        }
    }

    size_t started = 0;
    bool saved = false;  ///< the last job to end can resume

private:
    enum class Stage : uint8_t { open, ours, usable, lost };

    /// A job that had failed before is tried again, but not one that fails for another run meanwhile.
    void want(size_t index) {
        if (std::exchange(stages_[index], Stage::open) == Stage::open) return;
        const Job& job = ledger_.jobs()[index];
        for (const size_t need : job.needs) want(need);
        retry_[index] = ledger_.recorded(job).state == JobState::failed;
    }

    void reap() {
        attempts_.remove_if([&](Attempt& attempt) {
            const std::optional<int> code = attempt.exit_code();
            if (!code) return false;
            saved = *code == exit_resumable;
            busy_ -= attempt.job.ranks;
            settle(attempt.index, attempt.finish(*code));
            return true;
        });
    }

    void settle(size_t index, const Standing& standing) {
        stages_[index] = standing.usable ? Stage::usable : Stage::lost;
        options_.on_end(ledger_.jobs()[index], standing);
    }

    /// Returns whether any job is still open.
    bool advance() {
        for (size_t index = 0; index < stages_.size() && busy_ < options_.slots; ++index) {
            if (stages_[index] == Stage::open) consider(index);
        }
        return std::ranges::count(stages_, Stage::open) > 0;
    }

    void consider(size_t index) {
        const Job& job = ledger_.jobs()[index];
        for (const size_t need : job.needs) {
            if (stages_[need] == Stage::lost)
                return settle(index, {JobState::missing, "needs " + ledger_.jobs()[need].name});
        }
        if (std::ranges::any_of(job.needs, [&](size_t need) { return stages_[need] != Stage::usable; })) return;
        if (busy_ > 0 && busy_ + job.ranks > options_.slots) return;
        if (Lock::is_held(ledger_.lock_of(job))) return;
        const auto is_ours = [&](const Standing& standing) {
            return standing.is_due() && (standing.state != JobState::failed || retry_[index]) &&
                   task_.value_or(index) == index;
        };
        const Standing standing = ledger_.recorded(job);
        if (standing.is_due() && options_.is_queued(job)) return;
        if (!is_ours(standing)) return settle(index, standing);

        auto lock = std::make_unique<Lock>(ledger_.lock_of(job));
        if (!lock->try_take() || !is_ours(ledger_.recorded(job))) return;  // another run was quicker
        attempts_.emplace_back(ledger_, index, std::move(lock), options_, task_.has_value());
        stages_[index] = Stage::ours;
        busy_ += job.ranks;
        ++started;
    }

    Ledger& ledger_;
    const RunOptions& options_;
    std::optional<size_t> task_;
    std::vector<Stage> stages_;
    std::vector<bool> retry_;
    std::list<Attempt> attempts_;
    size_t busy_ = 0;
};

}  // namespace

size_t run_jobs(Ledger& ledger, const RunOptions& options) {
    Runner runner(ledger, options, {});
    runner.run();
    return runner.started;
}

Standing run_task(Ledger& ledger, size_t job, RunOptions options) {
    Standing last{JobState::missing, "stopped before it began"};
    options.on_end = [&](const Job& ended, const Standing& standing) {
        if (&ended == &ledger.jobs()[job]) last = standing;
    };
    std::signal(SIGUSR1, [](int) { out_of_time = true; });
    Runner runner(ledger, options, job);
    runner.run();
    if (runner.saved && out_of_time && interrupt_signal() == 0) requeue_own_task();
    return last;
}

}  // namespace mote::study
