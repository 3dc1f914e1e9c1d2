#pragma once

#include <vector>

#include "core/scene.hpp"
#include "kernels/impulses.hpp"
#include "kernels/matrix.hpp"

// The predictor for bodies with a topology. In one step, stress crosses far more edges than the network can see along,
// so the body first moves as a damped mass-spring system with frictional wall contact, and the network corrects that.
namespace mote {

/// Each parameter is log-linear in the normalised attributes: its coefficients are an intercept, and then a slope for
/// each. Stiffness and bending are per mass, in units of the model's radius and step. Damping is a time, in steps, and
/// bulk is a multiple of the shear modulus. The standoff is how far beyond the clearance a particle rests, in radii.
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

/// The constants of a trajectory's springs. Gains are impulses over a substep, capped to keep the substep stable.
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
