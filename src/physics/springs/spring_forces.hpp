#pragma once

#include <array>
#include <span>

#include "physics/springs/spring_net.hpp"

namespace mote {

/// The impulses of a net in one substep. `drags` holds each dashpot's last impulse over its length, and is renewed.
void spring_impulses(const SpringNet& net, std::span<const Vec3> position, std::span<const Vec3> velocity,
                     std::span<float> drags, std::span<Vec3> impulse);

/// The derivatives of a loss, through that function.
struct SpringDerivatives {
    std::span<const Vec3> impulse;
    std::span<float> drags;              ///< by the renewed ones at first, and by those that were given afterwards
    std::span<Vec3> position, velocity;  ///< added to

    /// For each pair of nets, the change of the loss from the first's gains to the second's, to first order. Added to.
    std::span<const std::array<SpringNet, 2>> nets;
    std::span<double> changes;
};

/// Takes the arguments that `spring_impulses` was given.
void differentiate_impulses(const SpringNet& net, std::span<const Vec3> position, std::span<const Vec3> velocity,
                            std::span<const float> drags, const SpringDerivatives& by);

}  // namespace mote
