#pragma once

#include <span>

#include "io/formats/source.hpp"

// Following the triangles of a wall from frame to frame. On several ranks, LIGGGHTS writes them in a changing order.
namespace mote {

/// Gives each triangle three corners of its own, in the order of the triangles.
Topology unwelded(std::vector<std::array<uint32_t, 3>> faces, std::span<const Vec3> vertices);

/// Whether two meshes have edges of the same lengths, in any order.
bool have_same_edges(const Frame& first, const Frame& second);

/// If the triangles have changed places since `last`, each is put back in the place of the one of its shape that was
/// expected nearest to it. All three hold three corners for each triangle.
void restore_order(std::vector<Vec3>& corners, std::span<const Vec3> last, std::span<const Vec3> expected);

}  // namespace mote
