#pragma once

#include <span>

#include "io/formats/source.hpp"

namespace mote {

/// Samples about `spacing` apart, with normals towards the `places` where particles have been. The walls of a DEM
/// solver have two sides, so their triangles may face either way, and one file may hold several walls.
Boundary sample_wall_mesh(const Topology& mesh, std::span<const Vec3> places, float spacing, const std::string& label,
                          const ReadOptions& notes);

}  // namespace mote
