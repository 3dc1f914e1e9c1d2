#pragma once

#include <optional>

#include "geometry/walls.hpp"

// What a scan holds besides the body.
namespace mote {

/// The usual distance between a scan's points; 0 if it has no two distinct ones.
float scan_pitch(std::span<const Vec3> scan);

/// If a scan shows a wall beside the body, as of a table, the gap up to which a point belongs to the wall: their mean
/// and three deviations. `walls` must reach 3 pitches.
std::optional<float> wall_margin(std::span<const Vec3> scan, float pitch, const Walls& walls);

void drop_wall_points(std::vector<Vec3>& cloud, const Walls& walls, float margin);

/// Drops each island that has under a twentieth of the largest one's points.
void drop_strays(std::vector<Vec3>& scan, float pitch);

}  // namespace mote
