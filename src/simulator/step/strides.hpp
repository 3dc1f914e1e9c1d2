#pragma once

#include <array>
#include <memory>

#include "simulator/step/stride_stepper.hpp"

// A model with a stride covers that many frames in one pass of its network. The frames between come from cubic Hermite
// interpolation, which is exact in free fall.
namespace mote {

/// The Hermite basis: weights on the start's position and velocity, and then on the end's.
struct HermiteWeights {
    /// For the frame that lies `taken` frames after the start. For the share `onset` of the stride the particle flies
    /// freely, and the cubic covers the rest.
    HermiteWeights(const Model& model, size_t taken, float onset = 0);

    Vec3 position_of(const State& start, const State& end, size_t i) const {
        return start.position[i] + position[2] * (end.position[i] - start.position[i]) +
               position[1] * start.velocity[i] + position[3] * end.velocity[i];
    }
    Vec3 velocity_of(const State& start, const State& end, size_t i) const {
        return velocity[2] * (end.position[i] - start.position[i]) + velocity[1] * start.velocity[i] +
               velocity[3] * end.velocity[i];
    }

    std::array<float, 4> position, velocity;
    float position_of_fall, velocity_of_fall;  ///< weights on the external acceleration, which an onset adds
};

/// Extrapolates a stride's first forcing over the whole stride: forces and velocities stay constant, but for those
/// of walls that turn, which turn with them.
void extend_forcing(const Model& model, const Forcing& first, Forcing& whole);

/// The recorded forcing of the `stride` frames after `frame`, with forces and the walls' rates averaged.
void read_stride_forcing(const Trajectory& trajectory, size_t frame, size_t stride, Forcing& whole);

/// Turns a stepper of whole strides into one of frames. A change of force within a stride acts ballistically until the
/// next stride. A state other than the last one returned starts a new stride. With `project`, the path from frame to
/// frame is swept against the walls.
std::unique_ptr<Stepper> frame_by_frame(std::unique_ptr<StrideStepper> strides, bool project);

}  // namespace mote
