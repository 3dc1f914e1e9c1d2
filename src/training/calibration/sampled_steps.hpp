#pragma once

#include <algorithm>
#include <vector>

#include "core/random.hpp"
#include "simulator/features/geometry.hpp"
#include "training/loop/training_data.hpp"

// The steps of the training split on which a model is calibrated.
namespace mote {

inline constexpr size_t sampled_trajectories = 48, sampled_steps = 8;

/// Calls visit(trajectory, steps) for trajectories spread over the training split, with steps spread over each.
template <class Visit>
void sample_steps(const TrainingData& data, size_t stride, const Visit& visit) {
    const size_t count = std::min(sampled_trajectories, data.train().size());
    Random random{0xca1};
    for (size_t k = 0; k < count; ++k) {
        const TrainingData::Item& item = data.train()[k * data.train().size() / count];
        const StoredTrajectory trajectory = item.open();
        const size_t available =
            item.entry.observed && !item.estimate ? 0 : trajectory.frames() - stride - trajectory.start();
        const size_t taken = std::min(available, sampled_steps * sampled_trajectories / count);
        std::vector<size_t> steps(taken);
        for (size_t i = 0; i < taken; ++i) {
            steps[i] = trajectory.start() + (i * available + random.below(available)) / taken;
        }
        visit(trajectory, steps);
    }
}

/// Springs can blow up in a crushed state, which must not set the scales for all others.
inline bool blew_up(const StepGeometry& step, const State& start) {
    const SceneGeometry& geometry = step.geometry();
    if (!geometry.has_springs()) return false;
    const float limit = 10 * geometry.scene().spacing / static_cast<float>(geometry.scene().dt);
    const float fastest = norm(std::ranges::max(start.velocity, {}, squared_norm));
    return !std::ranges::all_of(step.change().velocity,
                                [&](Vec3 change) { return norm(change) < limit + 2 * fastest; });
}

}  // namespace mote
