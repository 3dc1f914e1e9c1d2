#pragma once

#include "physics/solvers/shape.hpp"
#include "support/scenes.hpp"

// Walls whose inside is known exactly.
namespace mote::test {

/// A closed cube around the origin, and the distance from its nearest wall, which is negative outside.
std::vector<Solid> tank_planes(float half, int dimension);
float tank_gap(Vec3 point, float half, int dimension);
Boundary tank_samples(float half, float pitch, int dimension);

/// A closed cylinder around z, as long as it is wide; a circle in 2D.
Boundary drum_samples(float radius, float pitch, int dimension);
float drum_gap(Vec3 point, float radius);

/// What acts in a step if all of the scene's walls follow the motion.
Forcing moved_walls(const Scene& scene, const Motion& motion, size_t step);

}  // namespace mote::test
