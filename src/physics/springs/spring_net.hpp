#pragma once

#include <vector>

#include "core/scene.hpp"
#include "kernels/impulses.hpp"
#include "kernels/matrix.hpp"

// The predictor for bodies with a topology. In one step, stress crosses far more edges than the network can see along,
// so the body first moves as a net of damped springs between walls with friction, and the network corrects that.
namespace mote {

/// The coefficients of springs hold, for each of these in turn, its logarithm and that one's slope in each normalised
/// attribute. Stiffness and bending are per mass, in the model's radius and step. Damping is a time, in steps, and bulk
/// is a multiple of the shear modulus. The standoff is how far beyond the clearance a particle rests, in radii.
enum SpringParameter : uint8_t {
    spring_stiffness,
    spring_damping,
    spring_bending,
    spring_friction,
    spring_bulk,
    spring_standoff
};
inline constexpr size_t spring_parameters = 6;

/// Each particle's nearest wall is looked up this many times in a step.
inline constexpr size_t contact_stages = 4;

/// A model's fitted springs, and the lengths that they were fitted with.
struct SpringModel {
    std::span<const float> coefficients;
    float radius, clearance;
    size_t substeps;  ///< in each contact stage
};

/// What stays the same over a trajectory. Gains are impulses in a substep, capped so that no substep is unstable.
struct SpringNet : SpringElements {
    SpringNet() = default;

    /// `attributes` has a row for each particle, of the model's normalised attributes.
    SpringNet(const SpringModel& model, const Scene& scene, ConstMatrix attributes);

    // For each particle. The mobility is 1 / mass, or 0 if it is prescribed.
    std::vector<float> mobility, friction, standoff;

    size_t substeps = 0;  ///< in each contact stage
    float substep = 0;
};

}  // namespace mote
