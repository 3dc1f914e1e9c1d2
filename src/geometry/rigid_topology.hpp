#pragma once

#include "core/topology.hpp"

namespace mote {

/// A rigid body in this shape: each particle is joined to its 26 nearest, and so to all others in a small body.
Topology rigid_topology(const std::vector<Vec3>& shape);

}  // namespace mote
