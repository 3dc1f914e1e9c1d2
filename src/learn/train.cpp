#include "learn/train.hpp"

#include <fmt/format.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "learn/lessons.hpp"
#include "learn/sharing.hpp"
#include "learn/validation.hpp"
#include "model/model_file.hpp"

namespace mote {
namespace {

using nlohmann::json;

constexpr double checkpoint_seconds = 60;
constexpr size_t log_rows = 200, most_skipped_in_a_row = 50;

double cpu_clock() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// A short warm-up, then flat, then linear decay over the last 70%.
double rate_factor(const Progress& progress) {
    const double warm_up = std::max(static_cast<double>(progress.updates + 1) / 100, progress.fraction / 0.05);
    return std::min({1.0, warm_up, (1 - progress.fraction) / 0.7});
}

/// Grows from one step to the full window over the first half.
size_t window_at(const Recipe& recipe, const Progress& progress) {
    return std::min(recipe.window, 1 + static_cast<size_t>(2 * progress.fraction * static_cast<double>(recipe.window)));
}

class Trainer {
public:
    Trainer(const TrainJob& job, const TrainingData& data, Checkpoint& run, const Stopwatch& clock)
        : job_(job),
          ranks_(*job.ranks),
          files_(job.output),
          recipe_(run.recipe),
          run_(run),
          progress_(run.progress),
          clock_(clock),
          earlier_(run.progress),
          lessons_(recipe_.spec.molecular() ? make_jump_lessons(run, data, job) : make_rollout_lessons(run, data, job)),
          validation_(data, recipe_, ranks_),
          gradients_(recipe_.lanes),
          observed_(data.observed()) {}

    TrainResult run() {
        double saved_at = clock_.seconds();
        // A parent, springs or a linear part can be hard to beat, and training must not end with less than it began
        // with.
        const bool tuning = !run_.parent.hash.empty();
        if (progress_.best_error < 0 && (tuning || !run_.model.scales.springs.empty() || recipe_.spec.molecular()))
            validate();
        read_clocks();
        const double setup = earlier_.updates == 0 ? spent() : 0;
        while (progress_.fraction < 1 && ranks_.total(interrupt_signal()) == 0) {
            const double before = progress_.fraction, loss = update();
            advance_budget(setup);
            const auto crossed = [&](size_t parts) {
                return std::floor(progress_.fraction * static_cast<double>(parts)) >
                       std::floor(before * static_cast<double>(parts));
            };
            const auto score = crossed(recipe_.validations) ? std::optional(validate()) : std::nullopt;
            if (score || crossed(log_rows)) log_row(score);
            if (progress_.fraction < 1 && clock_.seconds() - saved_at > checkpoint_seconds) {
                save();
                saved_at = clock_.seconds();
            } else if (score && ranks_.leads()) {
                write_file(files_.log, progress_.log);
            }
            job_.on_update(progress_, loss);
        }
        const bool finished = progress_.fraction >= 1;
        finished ? finish() : save();
        return {finished, progress_, run_.model.table.trained_size(), baseline_error_, observed_, run_.parent};
    }

private:
    double update() {
        const Range lanes = ranks_.share(recipe_.lanes);
        const double own = lessons_->teach(progress_.updates, window_at(recipe_, progress_), lanes, gradients_);
        const double loss = ranks_.total(own) / static_cast<double>(recipe_.lanes);
        if (ranks_.size() > 1) share_gradients(ranks_, run_.model.table, lanes, gradients_);
        rate_ = recipe_.learning_rate * rate_factor(progress_);
        ++progress_.updates;
        if (std::isfinite(loss) &&
            run_.optimizer.step(run_.model, gradients_, {rate_, recipe_.weight_decay, recipe_.clip})) {
            progress_.loss_sum += loss;
            ++progress_.loss_count;
            skipped_in_a_row_ = 0;
        } else {
            ++progress_.skipped;
            if (++skipped_in_a_row_ == most_skipped_in_a_row) {
                throw Error(
                    Fault::diverged,
                    fmt::format("training diverged at update {}: the loss is no longer finite", progress_.updates),
                    "lower learning_rate in the settings file");
            }
        }
        return loss;
    }

    void read_clocks() {
        progress_.seconds = earlier_.seconds + clock_.seconds();
        progress_.cpu_seconds = earlier_.cpu_seconds + cpu_of_others_ + cpu_clock();
    }

    /// Seconds, on the budget's clock.
    double spent() const { return recipe_.cpu_minutes > 0 ? progress_.cpu_seconds : progress_.seconds; }

    /// A budget in minutes covers reading the data and the last validation too, unless they leave under a quarter of
    /// it.
    void advance_budget(double setup) {
        const double own = cpu_clock();
        cpu_of_others_ = ranks_.total(own) - own;
        read_clocks();
        if (recipe_.steps > 0) {
            progress_.fraction = static_cast<double>(progress_.updates) / static_cast<double>(recipe_.steps);
            return;
        }
        const double budget = 60 * (recipe_.minutes + recipe_.cpu_minutes),
                     reserve = 1.5 * progress_.validation_seconds + std::min(2.0, 0.02 * budget);
        double fraction = (spent() - setup) / std::max(budget - setup - reserve, budget / 4);
        ranks_.max({&fraction, 1});
        progress_.fraction = std::clamp(fraction, progress_.fraction, 1.0);
    }

    Score validate() {
        read_clocks();
        const double before = spent();
        const Score score = validation_.score([&](const Scene& scene) { return job_.make_stepper(run_.model, scene); });
        read_clocks();
        progress_.validation_seconds = spent() - before;
        progress_.last_error = score.error;
        if (progress_.best_error < 0 ||
            std::pair(score.diverged, score.error) <= std::pair(progress_.best_diverged, progress_.best_error)) {
            progress_.best_error = score.error;
            progress_.best_diverged = score.diverged;
            progress_.best_update = progress_.updates;
            run_.best_weights = run_.model.weights;
        }
        return score;
    }

    void log_row(const std::optional<Score>& score) {
        if (progress_.log.empty()) {
            progress_.log = "update,seconds,learning_rate,window,loss,valid_error,valid_diverged\n";
        }
        const auto count = static_cast<double>(std::exchange(progress_.loss_count, 0));
        progress_.log += fmt::format("{},{:.2f},{:.4g},{},{:.6g},{}\n", progress_.updates, progress_.seconds, rate_,
                                     window_at(recipe_, progress_), std::exchange(progress_.loss_sum, 0) / count,
                                     score ? fmt::format("{:.6g},{}", score->error, score->diverged) : ",");
    }

    void save() {
        if (!ranks_.leads()) return;
        read_clocks();
        save_checkpoint(files_.checkpoint, run_);
        if (!progress_.log.empty()) write_file(files_.log, progress_.log);
    }

    void finish() {
        baseline_error_ = validation_.baseline().error;
        if (!ranks_.leads()) return;
        read_clocks();
        run_.model.weights = run_.best_weights;
        json training{{"command", job_.command},
                      {"data_hash", run_.data_hash},
                      {"seed", recipe_.seed},
                      {"updates", progress_.updates},
                      {"best_update", progress_.best_update},
                      {"seconds", progress_.seconds},
                      {"cpu_seconds", progress_.cpu_seconds},
                      {"threads", thread_count()},
                      {"ranks", ranks_.size()},
                      {"device", job_.compute.device},
                      {"valid_error", progress_.best_error},
                      {"recipe", json::parse(describe(recipe_))}};
        if (observed_) training["observed"] = true;
        if (!run_.parent.hash.empty()) training["parent"] = json::parse(describe(run_.parent));
        run_.model.training = training.dump(-1, ' ', false, json::error_handler_t::replace);
        save_model(files_.model, run_.model);
        std::filesystem::remove(files_.checkpoint);
    }

    const TrainJob& job_;
    const Ranks& ranks_;
    TrainFiles files_;
    const Recipe& recipe_;
    Checkpoint& run_;
    Progress& progress_;
    const Stopwatch& clock_;
    Progress earlier_;  ///< where this process took over
    std::unique_ptr<Lessons> lessons_;
    Validation validation_;
    std::vector<Gradient> gradients_;
    bool observed_;
    double rate_ = 0, baseline_error_ = 0, cpu_of_others_ = 0;
    size_t skipped_in_a_row_ = 0;
};

}  // namespace

TrainResult train(const TrainJob& job) {
    const Stopwatch clock;
    require_device(job.compute);
    TrainingData data(job.data);
    Checkpoint run = job.resume ? resume_run(job, data) : begin_run(job, data);
    require_one_run(*job.ranks, run, job.output);
    // That of the run which this one replaces.
    if (!job.resume && job.ranks->leads()) std::filesystem::remove(TrainFiles(job.output).checkpoint);
    return Trainer(job, data, run, clock).run();
}

}  // namespace mote
