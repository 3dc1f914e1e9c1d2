#pragma once

#include <vector>

#include "core/scene.hpp"

namespace mote {

/// The adjoint variables: gradients of a loss, backpropagated from the end of a rollout to its start.
struct Sensitivity {
    State state;                     ///< with respect to the frame that has been reached
    std::vector<Vec3> acceleration;  ///< to each particle's external acceleration, in the step last reversed

    // Summed over the reversed steps.
    std::vector<Vec3> boundary;                           ///< to each sample's position
    std::vector<double> attributes, boundary_attributes;  ///< to a uniform change of each normalised attribute
};

/// The backward pass of one stride.
class Adjoint {
public:
    virtual ~Adjoint() = default;

    /// Turns the gradient with respect to the state after a stride of so many frames into that with respect to
    /// `before`. Of the other members it fills those that are not empty.
    virtual void step_back(const State& before, const Forcing& forcing, size_t frames, Sensitivity& sensitivity) = 0;
};

}  // namespace mote
