#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/vec.hpp"

// Positions have 32 bits, which resolve 3 cm at 500,000 m. Far from zero they are therefore measured from an origin.
namespace mote {

/// A point in the user's own coordinates.
using WorldPoint = std::array<double, 3>;

/// For reading: a round point near points that lie far from zero for their number and extent, and otherwise zero.
/// Values that are not finite are passed over.
WorldPoint origin_near(std::span<const WorldPoint> points);

/// The same for the origin that a scene keeps and a dataset stores, which stays zero up to 10,000 spacings or units.
WorldPoint scene_origin(std::span<const WorldPoint> particles);
WorldPoint scene_origin(const WorldPoint& center, double spacing);

inline WorldPoint scaled(double factor, const WorldPoint& point) {
    return {factor * point[0], factor * point[1], factor * point[2]};
}

inline WorldPoint sum_of(const WorldPoint& a, const WorldPoint& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }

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
