#include "tasks/control/planner.hpp"

#include <Eigen/Cholesky>
#include <numeric>

#include "core/parallel.hpp"
#include "core/random.hpp"

namespace mote {
namespace {

constexpr float least_stride = 0.5F, most_stride = 3;  // of a difference, in spacings
constexpr float softness = 0.3F;                       // misses below this many spacings count by their square
constexpr std::array dampings{0.003, 0.03, 0.3, 3.0};  // over the mean curvature
constexpr size_t most_descents = 3;                    // on one set of slopes
constexpr double least_gain = 0.05;                    // of the cost, for another
constexpr size_t starts = 2;                           // the best guesses that are improved
constexpr size_t steps_per_bend = 16;                  // a path with less time left has fewer bends

/// A shift of the end, a bulge and a swerve. Each starts from 0 and reaches about 1.
std::array<float, 3> bends_at(float s) { return {s, 4 * s * (1 - s), 10 * s * (1 - s) * (2 * s - 1)}; }

/// `change` is [bends, handles, 3].
Path bent(Path path, size_t first, const Eigen::VectorXd& change) {
    const size_t handles = path[0].size();
    for (size_t frame = first + 1; frame < path.size(); ++frame) {
        const auto bends = bends_at(progress(frame, first, path.size()));
        for (size_t k = 0; k < static_cast<size_t>(change.size()); ++k) {
            path[frame][k / 3 % handles][k % 3] +=
                bends[k / 3 / handles] * static_cast<float>(change[static_cast<Eigen::Index>(k)]);
        }
    }
    return path;
}

}  // namespace

/// The body at the end, and halfway through the rest before it, so that one that only swings through the goal fails.
struct Planner::Outcome {
    std::array<std::vector<Vec3>, 2> position;
    std::array<std::vector<GoalShape::Pair>, 2> pairs;  ///< with weights that make squares add up to the cost
    double cost = INFINITY;                             ///< the mean of the two distances, or infinite if it diverged

    /// Indices, with the best first.
    static std::vector<size_t> ranking(const std::vector<Outcome>& outcomes) {
        std::vector<size_t> order(outcomes.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](size_t k) { return outcomes[k].cost; });
        return order;
    }

    void judge(const GoalShape& goal, float soft) {
        cost = 0;
        for (size_t look = 0; look < 2; ++look) {
            pairs[look] = goal.pairs(position[look]);
            for (auto& [particle, point, weight] : pairs[look]) {
                const float miss = std::sqrt(squared_norm(position[look][particle] - point) + soft * soft);
                cost += weight * miss / 2;
                weight /= miss;
            }
        }
    }

    /// `row(look, particle, point)` for each pair, weighted and stacked.
    Eigen::VectorXd stack(const std::function<Vec3(size_t, uint32_t, Vec3)>& row) const {
        Eigen::VectorXd rows(3 * (pairs[0].size() + pairs[1].size()));
        Eigen::Index next = 0;
        for (size_t look = 0; look < 2; ++look) {
            for (const auto& [particle, point, weight] : pairs[look]) {
                const Vec3 value = std::sqrt(weight) * row(look, particle, point);
                for (size_t axis = 0; axis < 3; ++axis) rows[next++] = value[axis];
            }
        }
        return rows;
    }

    /// The Gauss-Newton steps for each damping, in strides. `probes` are the outcomes a stride from `base`.
    std::vector<Eigen::VectorXd> descents(const Outcome& base, std::span<const Outcome> probes) const {
        const Eigen::VectorXd miss =
            stack([&](size_t look, uint32_t i, Vec3 point) { return position[look][i] - point; });
        Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(miss.size(), std::ssize(probes));
        for (Eigen::Index k = 0; k < slopes.cols(); ++k) {
            const Outcome& probe = probes[static_cast<size_t>(k)];
            if (std::isinf(probe.cost)) continue;
            slopes.col(k) =
                stack([&](size_t look, uint32_t i, Vec3) { return probe.position[look][i] - base.position[look][i]; });
        }
        const Eigen::MatrixXd curvature = slopes.transpose() * slopes;
        std::vector<Eigen::VectorXd> steps;
        steps.reserve(dampings.size());
        for (const double damping : dampings) {
            Eigen::MatrixXd damped = curvature;
            damped.diagonal().array() += damping * curvature.diagonal().mean() + 1e-30;
            steps.emplace_back(damped.llt().solve(-slopes.transpose() * miss));
        }
        return steps;
    }
};

Planner::Planner(const Handles& handles, const GoalShape& goal, const StepperFactory& model,
                 const StepperFactory& rough)
    : handles_(handles), goal_(goal) {
    for (size_t worker = 0; worker < thread_count(); ++worker) {
        model_.push_back(model(handles.scene()));
        rough_.push_back((rough ? rough : model)(handles.scene()));
    }
}

std::vector<Planner::Outcome> Planner::predict(const Steppers& steppers, const std::vector<Path>& paths,
                                               const Start& start) {
    const size_t last = paths[0].size() - 1, earlier = (arrival(last + 1) + last) / 2;
    std::vector<Outcome> outcomes(paths.size());
    parallel_for(paths.size(), [&](size_t k, size_t worker) {
        State state = start.state;
        Outcome& outcome = outcomes[k];
        const auto look = [&](size_t frame, const State& there, const Forcing&) {
            if (frame == earlier) outcome.position[0] = there.position;
        };
        if (!handles_.follow(paths[k], *steppers[worker], state, start.frame, last, look).empty()) return;
        outcome.position[1] = std::move(state.position);
        for (size_t which = 0; which < 2; ++which) {
            for (size_t i = 0; i < start.bias[which].size(); ++i) outcome.position[which][i] += start.bias[which][i];
        }
        outcome.judge(goal_, softness * handles_.scene().spacing);
    });
    (&steppers == &model_ ? rollouts_ : rough_rollouts_) += paths.size();
    return outcomes;
}

void Planner::descend(Path& path, Outcome& outcome, const Start& start) {
    if (std::isinf(outcome.cost)) return;
    const size_t bends = std::clamp<size_t>((arrival(path.size()) - start.frame) / steps_per_bend, 1, 3);
    const double spacing = handles_.scene().spacing;
    const double stride = std::clamp(outcome.cost, least_stride * spacing, most_stride * spacing);
    Random random{rough_rollouts_};
    Eigen::VectorXd strides(bends * handles_.size() * 3);
    std::vector<Path> paths;
    paths.reserve(static_cast<size_t>(strides.size()));
    for (Eigen::Index k = 0; k < strides.size(); ++k) {
        strides[k] = random.chance(0.5) ? stride : -stride;  // so that an iteration that fails is not repeated
        paths.push_back(bent(path, start.frame, strides[k] * Eigen::VectorXd::Unit(strides.size(), k)));
    }
    const Outcome base = outcome;
    const std::vector<Outcome> probes = predict(rough_, paths, start);
    const auto adopt_best = [&](const std::vector<Path>& candidates, const std::vector<Outcome>& outcomes) {
        const size_t best = Outcome::ranking(outcomes)[0];
        const double gain = 1 - outcomes[best].cost / outcome.cost;
        if (gain > 0) std::tie(path, outcome) = std::tie(candidates[best], outcomes[best]);
        return gain;
    };
    for (size_t descent = 0; descent < most_descents; ++descent) {
        std::vector<Path> candidates;
        for (const Eigen::VectorXd& step : outcome.descents(base, probes))
            candidates.push_back(bent(path, start.frame, step.cwiseProduct(strides)));
        if (adopt_best(candidates, predict(rough_, candidates, start)) < least_gain) break;
    }
    adopt_best(paths, probes);  // one may have crossed a ridge that no slope shows
}

Path Planner::first_path(const State& state, const Way& way, size_t iterations) {
    const Start start{state, way.first, {}};
    const std::vector<Path> guesses = sweeps(way, norm(bounds_of(state.position).size()));
    std::vector<Outcome> outcomes = predict(rough_, guesses, start);
    const std::vector<size_t> ranking = Outcome::ranking(outcomes);
    std::vector<Path> paths{guesses[ranking[0]]};
    for (const size_t guess : std::span(ranking).first(starts)) {
        Path& path = paths.emplace_back(guesses[guess]);
        for (size_t k = 0; k < iterations; ++k) descend(path, outcomes[guess], start);
    }
    return paths[Outcome::ranking(predict(model_, paths, start))[0]];
}

double Planner::improve(Path& path, const State& state, size_t frame) {
    const Start start{state, frame, {}};
    const Outcome before = predict(model_, {path}, start)[0], rough = predict(rough_, {path}, start)[0];
    if (std::isinf(before.cost)) return INFINITY;
    if (std::isinf(rough.cost)) return goal_.distance(before.position[1]);

    Start corrected{state, frame, before.position};
    for (size_t look = 0; look < 2; ++look) {
        for (size_t i = 0; i < state.size(); ++i) corrected.bias[look][i] -= rough.position[look][i];
    }
    Path proposal = path;
    Outcome hoped = before;
    descend(proposal, hoped, corrected);
    const Outcome after = proposal == path ? before : predict(model_, {proposal}, start)[0];
    if (after.cost < before.cost) path = proposal;
    return goal_.distance((after.cost < before.cost ? after : before).position[1]);
}

}  // namespace mote
