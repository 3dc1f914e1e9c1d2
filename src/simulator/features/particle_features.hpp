#pragma once

#include "simulator/features/bodies.hpp"

// The rows of model/columns.hpp, for both engines. Each function calls put(feature, value), which divides by the
// feature's scale. All vectors are in the particle's frame.
namespace mote {

/// Over a stride, walls are seen from the midpoint of the predicted path, which halves the search radius. The density
/// of incompressible data needs the walls around the predicted position instead.
inline bool sees_walls_from_midpoint(const ModelSpec& spec, bool incompressible) {
    return spec.stride > 1 && !incompressible;
}

/// From a scene's units to those of the features, as factors where they multiply.
struct FeatureUnits {
    FeatureUnits(const Model& model, const Scene& scene);

    float per_volume;  ///< the weight of a neighbour, such that a cell in the bulk sums to about 1
    float per_area;    ///< likewise for a unit of wall area
    float per_relative_velocity, per_stretch;
    float creep;           ///< the speed that regularises `soft_direction`
    float contact_length;  ///< about as far as a particle travels in a step
    float look_back;       ///< walls are seen from the predicted position minus this time times the relative velocity
};

template <class Math>
struct ParticleInputs {
    Math::Vector velocity;  ///< relative to its reference
    Math::Vector acceleration;
    Math::Vector impulse;  ///< its velocity change from springs and their wall contacts
    Math::Scalar prescribed, log_mass, wall_reach, crowding;
    Math::Row attributes;
};

/// SPH sums, in spacings and in relative velocities; see geometry/density.hpp.
template <class Math>
struct DensityInputs {
    Math::Scalar density, rate;
    Math::Vector gradient;
};

/// Weighted means over the wall samples in range, dominated by the nearest. `cover` goes to 0 as they leave the range.
template <class Math>
struct WallInputs {
    Math::Scalar cover, distance;
    Math::Vector normal, velocity;
    Math::Row attributes;
};

/// Keeps those means finite.
inline constexpr float wall_epsilon = 1e-7F;

/// The direction of a velocity, fading to zero below the speed `creep`, as in regularised Coulomb friction.
template <class Math>
Math::Vector soft_direction(const typename Math::Vector& velocity, float creep) {
    return Math::rsqrt(Math::dot(velocity, velocity) + creep * creep) * velocity;
}

/// From 1, for a wall that is near the end of a particle's path, smoothly to 0.
template <class Math>
Math::Scalar wall_share(const typename Math::Scalar& distance, const WallReach& reach) {
    const typename Math::Scalar x = Math::clamp((reach.far - distance) / (reach.far - reach.near), 0, 1);
    return x * x * (3 - 2 * x);
}

template <class Math, class Put>
void put_particle_features(const ParticleInputs<Math>& particle, const FeatureUnits& units, Put& put) {
    put(Feature::velocity, particle.velocity);
    put(Feature::direction, soft_direction<Math>(particle.velocity, units.creep));
    put(Feature::acceleration, particle.acceleration);
    put(Feature::impulse, particle.impulse);
    put(Feature::prescribed, particle.prescribed);
    put(Feature::mass, particle.log_mass);
    put(Feature::attributes, particle.attributes);
    put(Feature::wall_reach, particle.wall_reach);
    put(Feature::crowding, Math::tanh(particle.crowding - 1));
}

/// The convolution cannot resolve a density error of one per cent; these features do.
template <class Math, class Put>
void put_density_features(const DensityInputs<Math>& sums, const Scales& scales, Put& put) {
    put(Feature::density, Math::tanh(10 * (sums.density / scales.density_ceiling - 1)));
    put(Feature::density_rate, Math::tanh(sums.rate));
    put(Feature::density_gradient, 2 * sums.gradient);
}

/// The convolution cannot tell contact from near contact; these features do.
template <class Math, class Put>
void put_wall_features(const WallInputs<Math>& wall, const typename Math::Vector& velocity, const Scales& scales,
                       const FeatureUnits& units, Put& put) {
    using Scalar = Math::Scalar;
    const Scalar approach = Math::dot(wall.velocity, wall.normal);
    const Scalar distance =
        units.look_back > 0 ? wall.distance + units.look_back * Math::dot(velocity, wall.normal) : wall.distance;
    const Scalar gap = (distance - scales.clearance) / units.contact_length;
    const Scalar touch = wall.cover * Math::sigmoid(2 - 6 * gap), depth = wall.cover * Math::softplus(-6 * gap) / 2;
    const Scalar impact = touch * approach * units.per_relative_velocity;
    put(Feature::wall_cover, wall.cover);
    put(Feature::wall_normal, wall.normal);
    put(Feature::wall_near, wall.cover * Math::sigmoid(2 - 1.5F * gap));
    put(Feature::wall_touch, touch);
    put(Feature::wall_touch_normal, touch * wall.normal);
    put(Feature::wall_depth, depth);
    put(Feature::wall_depth_normal, depth * wall.normal);
    put(Feature::wall_impact, impact);
    put(Feature::wall_impact_normal, impact * wall.normal);
    put(Feature::wall_slip, touch * soft_direction<Math>(wall.velocity - approach * wall.normal, units.creep));
    put(Feature::wall_attributes, wall.attributes);
}

}  // namespace mote
