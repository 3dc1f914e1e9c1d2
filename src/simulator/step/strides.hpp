#pragma once

#include <array>
#include <memory>

#include "core/trajectory.hpp"

// A model with a stride covers that many frames in one pass of its network. The frames between come from cubic Hermite
// interpolation, which is exact in free fall.
namespace mote {

/// The Hermite basis: weights on the start's position and velocity, and then on the end's.
struct HermiteWeights {
    /// For the frame at the fraction `passed` of a stride of this duration.
    HermiteWeights(float duration, float passed);

    Vec3 position_of(const State& start, const State& end, size_t i) const {
        return start.position[i] + position[2] * (end.position[i] - start.position[i]) +
               position[1] * start.velocity[i] + position[3] * end.velocity[i];
    }
    Vec3 velocity_of(const State& start, const State& end, size_t i) const {
        return velocity[2] * (end.position[i] - start.position[i]) + velocity[1] * start.velocity[i] +
               velocity[3] * end.velocity[i];
    }

    std::array<float, 4> position, velocity;
};

/// Extrapolates a stride's first forcing over the whole stride: forces and velocities stay constant, but for those
/// of walls that turn, which turn with them.
void extend_forcing(const Forcing& first, double dt, size_t frames, Forcing& whole);

/// The recorded forcing of the `stride` frames after `frame`, with forces and the walls' rates averaged.
void read_stride_forcing(const Trajectory& trajectory, size_t frame, size_t stride, Forcing& whole);

/// The forcing of one of the equal `parts` of a frame, which begins at `state`.
void split_forcing(const Forcing& frame, const State& state, float dt, size_t part, size_t parts, Forcing& result);

}  // namespace mote
