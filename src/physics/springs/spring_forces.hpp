#pragma once

#include <array>
#include <span>

#include "physics/springs/spring_net.hpp"

namespace mote {

/// The impulses of one substep. Reads and updates `dashpots`: each one's last impulse, over its length.
void spring_impulses(const SpringNet& net, std::span<const Vec3> position, std::span<const Vec3> velocity,
                     std::span<float> dashpots, std::span<Vec3> impulse);

/// The gradients of a loss with respect to that function's result and arguments.
struct SpringGradients {
    std::span<const Vec3> impulse;
    std::span<float> dashpots;           ///< in: with respect to the updated values; out: to the given ones
    std::span<Vec3> position, velocity;  ///< accumulated

    /// Accumulates, for each pair of nets, the loss's first-order change from the first's gains to the second's.
    std::span<const std::array<SpringNet, 2>> nets;
    std::span<double> changes;
};

/// The backward pass of `spring_impulses`, given the same arguments.
void spring_impulses_backward(const SpringNet& net, std::span<const Vec3> position, std::span<const Vec3> velocity,
                              std::span<const float> dashpots, const SpringGradients& grad);

}  // namespace mote
