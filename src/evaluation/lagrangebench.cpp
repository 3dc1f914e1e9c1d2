#include "evaluation/lagrangebench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/error.hpp"
#include "core/images.hpp"
#include "evaluation/baseline.hpp"
#include "evaluation/comparison.hpp"
#include "geometry/distances.hpp"

namespace mote {
namespace {

using Json = nlohmann::ordered_json;
using Cloud = std::vector<Vec3>;

constexpr size_t steps = BenchWindow::steps;
constexpr SinkhornEffort sinkhorn_effort{.points = 8192, .warm_up = 12, .iterations = 2000, .tolerance = 1e-4};

/// The pairs of points, summed over frames, that the Sinkhorn distance may cost.
constexpr double sinkhorn_budget = 2e8;

/// The frames after the input. Walls are particles in this protocol, which follow the truth and count in every mean.
struct Clouds final : Observer {
    explicit Clouds(const Scene& scene) : scene(scene) {}

    void observe(const FramePair& pair) override {
        if (pair.frame < 2) return;
        const Cloud& walls = (pair.forcing.boundary.empty() ? scene.boundary : pair.forcing.boundary).position;
        for (Cloud* cloud :
             {&predicted.emplace_back(pair.predicted.position), &truth.emplace_back(pair.truth.position)}) {
            cloud->insert(cloud->end(), walls.begin(), walls.end());
        }
    }

    const Scene& scene;
    std::vector<Cloud> predicted, truth;
};

double squared_distance(const Scene& scene, const Cloud& a, const Cloud& b) {
    double sum = 0;
    for (size_t i = 0; i < a.size(); ++i) sum += squared_norm(scene.box.minimum_image(a[i] - b[i]));
    return sum;
}

/// The protocol's own: the sum of |v|² spacing^dimension, without masses or the factor 1/2.
double kinetic_energy(const Scene& scene, const Cloud& from, const Cloud& to) {
    return squared_distance(scene, to, from) / (scene.dt * scene.dt) * std::pow(scene.spacing, scene.dimension);
}

BenchScore score(Stepper& stepper, const BenchWindow& window, const std::vector<size_t>& sinkhorn_steps) {
    const Scene& scene = window.scene();
    Clouds clouds(scene);
    BenchScore score;
    score.diverged = compare(stepper, window, {&clouds}).diverged();
    const std::vector<Cloud>&ours = clouds.predicted, &theirs = clouds.truth;
    const double values = static_cast<double>(ours[0].size()) * scene.dimension;
    for (size_t k = 0; k < steps; ++k) score.position_mse[k] = squared_distance(scene, ours[k], theirs[k]) / values;
    for (size_t k = 1; k < steps; ++k) {
        const double error =
            kinetic_energy(scene, ours[k - 1], ours[k]) - kinetic_energy(scene, theirs[k - 1], theirs[k]);
        score.kinetic_energy_mse += error * error / (steps - 1);
    }
    for (const size_t k : sinkhorn_steps) {
        score.sinkhorn.emplace_back(k, sinkhorn_divergence(ours[k], theirs[k], scene.box.period(), sinkhorn_effort));
    }
    return score;
}

/// Each step counts the same, however many windows it was taken in.
double mean_sinkhorn(const std::vector<BenchScore>& scores) {
    std::array<double, steps> means{}, counts{};
    for (const BenchScore& score : scores) {
        for (const auto& [k, value] : score.sinkhorn) means[k] += (value - means[k]) / ++counts[k];
    }
    return std::reduce(means.begin(), means.end()) / steps;
}

Json summarize_scores(const std::vector<BenchScore>& scores) {
    Json means, deviations;
    const auto put = [&](const std::string& key, const auto& value) {
        const auto count = static_cast<double>(scores.size());
        double mean = 0, variance = 0;
        for (const BenchScore& score : scores) mean += value(score) / count;
        for (const BenchScore& score : scores) variance += std::pow(value(score) - mean, 2) / count;
        means[key] = mean;
        deviations[key] = std::sqrt(variance);
    };
    for (const int horizon : {1, 5, 10, 20}) {
        put(fmt::format("mse{}", horizon), [&](const BenchScore& score) {
            return std::reduce(score.position_mse.begin(), score.position_mse.begin() + horizon) / horizon;
        });
    }
    put("e_kin", [](const BenchScore& score) { return score.kinetic_energy_mse; });
    means["sinkhorn"] = mean_sinkhorn(scores);
    means["diverged"] = std::ranges::count_if(scores, &BenchScore::diverged);
    means["standard_deviation"] = deviations;
    return means;
}

}  // namespace

BenchWindow::BenchWindow(const Trajectory& source, size_t index)
    : source_(source), first_(index * length + inputs - 2) {
    if (source.frames() >= (index + 1) * length) return;
    throw Error(
        Fault::input,
        fmt::format("{}: expected at least {} frames, found {}", source.label(), (index + 1) * length, source.frames()),
        fmt::format("a window of LagrangeBench's protocol has {} input frames and {} steps", inputs, steps));
}

void BenchWindow::read(size_t frame, State& state) const {
    State before;
    source_.read(first_ + frame - 1, before);
    source_.read(first_ + frame, state);
    for (size_t i = 0; i < state.size(); ++i) {
        const Vec3 from = nearest_image(scene().box, before.position[i], state.position[i]);
        state.velocity[i] = (state.position[i] - from) / static_cast<float>(scene().dt);
    }
}

/// Fewer points would bias the distance, so over the budget it is taken in fewer frames: each step in every so many
/// windows, and at least one.
std::vector<size_t> LagrangeBench::sinkhorn_steps(const Scene& scene) {
    if (sinkhorn_stride_ == 0) {
        const size_t points = std::min(scene.size() + scene.boundary.size(), sinkhorn_effort.points);
        const auto pairs = static_cast<double>(points * points * steps * windows_);
        sinkhorn_stride_ = std::min(static_cast<size_t>(std::ceil(pairs / sinkhorn_budget)), windows_);
    }
    std::vector<size_t> chosen;
    for (size_t k = 0; k < steps; ++k) {
        if (size() % sinkhorn_stride_ == k * sinkhorn_stride_ / steps) chosen.push_back(k);
    }
    return chosen;
}

void LagrangeBench::add(const BenchWindow& window, const StepperFactory& model) {
    const std::vector<size_t> chosen = sinkhorn_steps(window.scene());
    model_.push_back(score(*model(window.scene()), window, chosen));
    baseline_.push_back(score(*make_no_interaction(window.scene()), window, chosen));
}

Json LagrangeBench::summary() const {
    size_t frames = 0;
    for (const BenchScore& score : model_) frames += score.sinkhorn.size();
    Json summary{{"windows", size()}, {"sinkhorn_frames", frames}};
    summary.update(summarize_scores(model_));
    summary["baseline"] = summarize_scores(baseline_);
    return summary;
}

std::vector<std::array<std::string, 3>> LagrangeBench::table() const {
    const Json ours = summarize_scores(model_), theirs = summarize_scores(baseline_);
    std::vector<std::array<std::string, 3>> rows{
        {fmt::format("LagrangeBench, {} windows", size()), "model", "no interaction"}};
    for (const auto& [key, label] : {std::pair{"mse1", "position MSE, 1 step"},
                                     {"mse5", "position MSE, 5 steps"},
                                     {"mse10", "position MSE, 10 steps"},
                                     {"mse20", "position MSE, 20 steps"},
                                     {"sinkhorn", "Sinkhorn distance"},
                                     {"e_kin", "kinetic energy MSE"}}) {
        rows.push_back(
            {label, fmt::format("{:.2e}", ours[key].get<double>()), fmt::format("{:.2e}", theirs[key].get<double>())});
    }
    rows.push_back({"diverged windows", ours["diverged"].dump(), theirs["diverged"].dump()});
    return rows;
}

}  // namespace mote
