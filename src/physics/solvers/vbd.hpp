#pragma once

#include <memory>
#include <vector>

#include "core/rollout.hpp"
#include "physics/solvers/shape.hpp"

namespace mote {

/// A stable neo-Hookean solid on the scene's tetrahedra.
struct Elastic {
    float youngs_modulus = 1e5F;  ///< Pa
    float poisson_ratio = 0.4F;
    float damping = 0.002F;  ///< s: viscosity over stiffness, so that ringing at w rad/s decays at damping w^2 / 2
};

/// A thin sheet on the scene's triangles, which may be curved at rest.
struct Fabric {
    float stretch_stiffness = 200;    ///< N/m
    float bending_stiffness = 3e-4F;  ///< N m
    float damping = 0.005F;           ///< s: viscosity over stiffness
    float friction = 0.3F;            ///< Coulomb coefficient, on itself
};

struct VbdSettings {
    size_t substeps = 0;    ///< in a frame; 0 chooses enough for the iterations to come near convergence
    size_t iterations = 2;  ///< sweeps over the vertices in a substep
};

/// Vertex block descent (Chen et al., 2024): backward Euler, solved by a Newton step on one vertex at a time. 3D only.
///
/// Vertices rest a quarter of a spacing from obstacles, and surfaces 0.3 spacings from each other. The stepper counts
/// time from 0. The result does not depend on the number of threads.
std::unique_ptr<Stepper> make_vbd(const Scene& scene, const Elastic& elastic, const std::vector<Obstacle>& obstacles,
                                  const VbdSettings& settings);
std::unique_ptr<Stepper> make_vbd(const Scene& scene, const Fabric& fabric, const std::vector<Obstacle>& obstacles,
                                  const VbdSettings& settings);

}  // namespace mote
