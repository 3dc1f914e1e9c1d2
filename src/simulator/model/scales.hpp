#pragma once

#include <cstdint>
#include <vector>

namespace mote {

/// The accelerations of a medium. `Scales::medium` has each one's coefficient for the velocity, over dt, and after all
/// of those for the position, over dt². Each coefficient is a constant, and then a slope for each attribute.
enum MediumTerm : uint8_t {
    medium_drive = 0,  ///< along x, y and z
    medium_force = 3,  ///< times the external acceleration
    medium_drag,       ///< times v
    medium_quadratic_drag,
    medium_friction,  ///< times the direction of v
    medium_terms
};

/// Typical sizes in the training data, in its units. They make the network's inputs and outputs of order one.
struct Scales {
    float radius = 1, boundary_radius = 1, rest_radius = 1;  ///< of the three neighbourhoods
    float velocity = 1, acceleration = 1;
    float residual = 1;  ///< RMS of dv, the predictor's velocity error

    // dx = dt (lag dv + drift residual * output). The lag is 1/2 for a constant force and 1 for backward differences.
    float lag = 0.5F, drift = 0.1F;

    float clearance = 0;  ///< the least distance from a wall; negative if particles penetrate

    float density_ceiling = 0;  ///< for an incompressible model; see geometry/density.hpp
    std::vector<float>
        springs{};  ///< their coefficients, or a mesh's law; see physics/springs/ and physics/deformable/

    float release = 1e18F;        ///< the RMS speed that a body may gain from energy which it had stored
    std::vector<float> medium{};  ///< empty if free bodies follow the stated forces; see features/medium.hpp
    float standoff = 0;           ///< for pooled tokens: how far from a wall particles rest
};

}  // namespace mote
