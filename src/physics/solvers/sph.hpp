#pragma once

#include <memory>
#include <vector>

#include "core/rollout.hpp"

namespace mote {

struct Fluid {
    float density = 1000;
    float viscosity = 1e-3F;  ///< dynamic, Pa s
};

struct SphSettings {
    float courant = 0.5F;     ///< the substep, as a share of the time that the fastest particle takes to go a spacing
    float tolerance = 2e-4F;  ///< the mean density error that a substep may leave, as a share of the density
    float smoothing = 0.25F;  ///< the strength of the numerical damping; 0 turns it off
    Vec3 period{};            ///< the box length on each periodic axis, else 0
};

/// Divergence-free smoothed particle hydrodynamics (Bender and Koschier, 2017), with no-slip walls.
///
/// The divergence solve carries the pressure. Unlike the paper's, the density solve moves particles without changing
/// their velocities, so an overlap never becomes a kick.
///
/// Two numerical terms let water come to rest. A hyperviscosity of smoothing * spacing^3 * sqrt(g * spacing) damps
/// motion at the scale of the particles, and walls have a Coulomb friction of smoothing / 25, which ends a slosh.
/// In calm 3D water, particles also move with a smoothed velocity, which keeps a lattice from rearranging.
///
/// Every particle is free and stands for a cube one spacing wide. The result does not depend on the number of threads.
std::unique_ptr<Stepper> make_sph(const Scene& scene, const Fluid& fluid, const SphSettings& settings);

/// Each particle's pressure in the last substep, in Pa. The stepper must come from `make_sph`.
std::vector<float> sph_pressures(const Stepper& stepper);

}  // namespace mote
