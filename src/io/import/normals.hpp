#pragma once

#include <span>
#include <vector>

#include "core/box.hpp"

namespace mote {

/// Unit normals for particles that sample walls in one layer or several. They point to the side that is nearer to the
/// places `visited` by free particles, by a way that leads through no wall.
std::vector<Vec3> estimate_normals(std::span<const Vec3> walls, std::span<const Vec3> visited, const Box& box,
                                   int dimension);

}  // namespace mote
