#pragma once

#include <string>

namespace mote {

/// Why a PLY file does not hold what its header promises; empty if it does. VTK's reader crashes on such a file, or
/// makes up the rest.
std::string ply_damage(const std::string& bytes);

}  // namespace mote
