#pragma once

#include <algorithm>
#include <vector>

#include "core/interrupt.hpp"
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

/// Calls visit(scene, state, walls, gaps) after those steps, with the distance of each free particle near a wall.
template <class Visit>
void sample_wall_gaps(const TrainingData& data, size_t stride, const Visit& visit) {
    sample_steps(data, stride, [&](const Trajectory& trajectory, const std::vector<size_t>& steps) {
        const Scene& scene = trajectory.scene();
        Walls walls;
        walls.build(scene.boundary, 2 * scene.spacing, scene.dimension, scene.box.period());
        State state;
        Forcing forcing;
        std::vector<uint32_t> found;
        for (const size_t step : steps) {
            throw_if_interrupted();
            trajectory.read(step + 1, state);
            trajectory.read_forcing(step, forcing);
            if (scene.boundary_moves)
                walls.build(forcing.boundary, 2 * scene.spacing, scene.dimension, scene.box.period());
            std::vector<float> gaps;
            for (size_t i = 0; i < state.size(); ++i) {
                if (const auto gap = scene.is_prescribed(i) ? std::nullopt : walls.gap(state.position[i], found))
                    gaps.push_back(gap->distance);
            }
            visit(scene, state, walls, gaps);
        }
    });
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
