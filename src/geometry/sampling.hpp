#pragma once

#include <span>
#include <vector>

#include "core/scene.hpp"

// How densely points sample a body or a wall, for data that does not say. `period` is 0 along open axes.
namespace mote {

/// The median distance to the `dimension`-th nearest other point: the pitch of a regular grid, and within 15% of
/// (volume per point)^(1/dimension) for random points. 0 when there are no two distinct points.
float estimate_spacing(std::span<const Vec3> points, int dimension, Vec3 period = {});

/// The area of wall that each sample stands for, from the density of the samples around it, leaving out the far side
/// of a thin wall. A lone sample gets the area that a particle of `spacing` covers.
std::vector<float> estimate_areas(const Boundary& boundary, int dimension, float spacing, Vec3 period = {});

}  // namespace mote
