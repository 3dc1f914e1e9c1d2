#pragma once

#include <span>
#include <utility>

#include "simulator/model/model.hpp"

// Forces that the data shows and does not state, such as drag from a medium or a drive. They change the momentum of a
// free body, which the network cannot, so they are fitted and act in the predictor. For both engines.
namespace mote {

/// Below this speed, friction fades out.
inline float medium_creep(const Scales& scales) { return 0.05F * scales.velocity; }

/// What the medium adds to the position and to the velocity in one step.
template <class Math>
auto medium_change(const ModelOutline& model, const typename Math::Vector& velocity,
                   const typename Math::Vector& acceleration, const typename Math::Row& attributes) {
    using Scalar = Math::Scalar;
    const auto dt = static_cast<float>(model.step());
    const size_t width = model.domain.attributes.size() + 1;
    const float creep = medium_creep(model.scales);
    const Scalar squared = Math::dot(velocity, velocity) + creep * creep, per_speed = Math::rsqrt(squared);
    const auto change = [&](size_t first) -> Math::Vector {
        const auto of = [&](size_t term) {
            return dt * Math::affine(attributes, std::span(model.scales.medium).subspan((first + term) * width, width));
        };
        // At any speed, drag at most stops a particle.
        const Scalar damping =
            of(medium_drag) + (of(medium_quadratic_drag) * squared + of(medium_friction)) * per_speed;
        return Math::vector(of(medium_drive), of(medium_drive + 1), of(medium_drive + 2)) +
               of(medium_force) * acceleration + Math::clamp(damping, -1, 1) * velocity;
    };
    return std::pair(dt * change(medium_terms), change(0));
}

}  // namespace mote
