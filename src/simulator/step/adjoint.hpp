#pragma once

#include <vector>

#include "core/scene.hpp"

namespace mote {

/// The derivatives of a loss, as they are carried from the end of a rollout to its start.
struct Sensitivity {
    State state;                     ///< by the frame that has been reached
    std::vector<Vec3> acceleration;  ///< by each particle's external acceleration, in the step last taken back

    // Summed over the steps taken back.
    std::vector<Vec3> boundary;                           ///< by the position of each sample
    std::vector<double> attributes, boundary_attributes;  ///< by the model's, normalised, and changed everywhere alike
};

/// One pass of the network, which covers a stride, in reverse.
class Adjoint {
public:
    virtual ~Adjoint() = default;

    /// Turns the derivatives by the state after a step into those by `before`. Of the other members it fills those
    /// that are not empty.
    virtual void step_back(const State& before, const Forcing& forcing, Sensitivity& sensitivity) = 0;
};

}  // namespace mote
