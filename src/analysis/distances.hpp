#pragma once

#include <span>
#include <vector>

#include "core/vec.hpp"

// Distances between point clouds, which ignore which particle is which.
namespace mote {

/// The mean distance to the nearest point of the other cloud, averaged over both directions.
/// It is taken at no more than 2,048 evenly chosen points of each.
double chamfer_distance(std::span<const Vec3> a, std::span<const Vec3> b);

/// The debiased Sinkhorn divergence (Feydy et al., 2019) with squared distances as the cost, so a length squared.
/// It is taken between at most 256 evenly chosen points of each, with a blur of 5% of their mean cost.
double sinkhorn_divergence(std::span<const Vec3> a, std::span<const Vec3> b);

/// At most `most` indices below `count`, evenly spread.
std::vector<size_t> spread_indices(size_t count, size_t most);

}  // namespace mote
