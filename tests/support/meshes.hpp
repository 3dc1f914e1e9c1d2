#pragma once

#include <map>

#include "physics/deformable/law.hpp"
#include "support/scenes.hpp"

namespace mote::test {

/// A chain of particles 2 cm apart along x, and the eight corners of a rigid cube of that edge. Both are 1 m above a
/// floor.
Case rope(size_t particles);
Case rigid_cube();

/// Turned about the z axis through its centre, and then moved.
Case placed(Case body, Vec3 shift, Vec3 velocity = {}, float radians = 0);

/// Both bodies, with the walls of the first.
Case together(Case first, const Case& second);

/// Prescribes the particles that the function picks by position, to stand still.
Case pinned(Case body, const std::function<bool(Vec3)>& picks);

/// In SI units, and per unit of density.
struct Law {
    float stiffness = 100, poisson = 0.25F, bending = 1e-4F, damping = 0.004F, friction = 0.5F, ballast = 0;
};

/// A model of meshes with this law at the middle of its attribute's range. With a seed, its network is random.
Model mesh_model(const Scene& scene, Law law = {}, uint64_t seed = 0);

State rolled(const Model& model, const Case& body, size_t frames);

/// The pairs of an edge and a face that cross, by trying all, in double precision.
size_t count_crossings(const Topology& topology, const std::vector<Vec3>& x);

}  // namespace mote::test
