#pragma once

#include "geometry/swept_walls.hpp"

namespace mote {

/// The tangent plane of a wall beside a path.
struct WallContact {
    Vec3 normal;     ///< towards the particle
    float distance;  ///< of the path's start
    Vec3 shift;      ///< how far the wall moves in the step
    uint32_t sample;

    /// Beyond a facet's core the plane is that of a rounded edge, and turns as the path moves.
    Vec3 face, start;  ///< the facet's normal, and the path's start from its centre
    float core = 0;    ///< its radius; 0 over the facet
    float share;       ///< of the path, at which the plane is taken
};

/// Three are enough for a corner.
struct WallContacts {
    std::array<WallContact, 3> list;
    size_t count = 0;

    std::span<const WallContact> all() const { return std::span(list).first(count); }
};

/// The walls that a straight path comes within `reach` of, or passes through, each where it is nearest to its middle.
void find_contacts(const SweptWalls& walls, Vec3 from, Vec3 to, float reach, WallContacts& contacts);

}  // namespace mote
