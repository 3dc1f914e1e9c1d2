#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/vec.hpp"

// Positions have 32 bits, which resolve 3 cm at 500,000 m. Far from zero they are therefore measured from an origin.
namespace mote {

/// A point in the user's own coordinates.
using WorldPoint = std::array<double, 3>;

/// A round point near points that lie far from zero for their number and extent, and 0 along the axes where they do
/// not. Values that are not finite are passed over.
WorldPoint origin_near(std::span<const WorldPoint> points);

inline Vec3 to_local(const WorldPoint& point, const WorldPoint& origin) {
    return {static_cast<float>(point[0] - origin[0]), static_cast<float>(point[1] - origin[1]),
            static_cast<float>(point[2] - origin[2])};
}

inline WorldPoint to_world(Vec3 local, const WorldPoint& origin) {
    return {origin[0] + local.x, origin[1] + local.y, origin[2] + local.z};
}

std::vector<Vec3> to_local(std::span<const WorldPoint> points, const WorldPoint& origin);
std::vector<WorldPoint> to_world(std::span<const Vec3> points, const WorldPoint& origin);

/// Measures from `to` what was measured from `from`.
void change_origin(std::span<Vec3> points, const WorldPoint& from, const WorldPoint& to);

}  // namespace mote
