#pragma once

#include <filesystem>

#include "core/origin.hpp"
#include "core/topology.hpp"

namespace mote {

struct PlacedMesh {
    Topology cells;       ///< the vertices, as `rest`, and the faces
    WorldPoint origin{};  ///< where the vertices are measured from
};

/// From an OBJ, PLY or STL file. Polygons are cut into triangles.
PlacedMesh read_placed_mesh(const std::filesystem::path& path);

/// The same, measured from zero.
Topology read_mesh_file(const std::filesystem::path& path);

}  // namespace mote
