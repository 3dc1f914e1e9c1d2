#pragma once

#include <filesystem>

#include "core/topology.hpp"

namespace mote {

/// From an OBJ, PLY or STL file. Polygons are cut into triangles.
PlacedMesh read_mesh_file(const std::filesystem::path& path);

}  // namespace mote
