#pragma once

#include <span>
#include <vector>

#include "core/vec.hpp"

// Distances between point clouds, which ignore which particle is which. They reach across the sides of a box,
// whose `period` is 0 along open axes. A `gradient`, if given, has a row for each point of `a`, to which the
// derivative is added.
namespace mote {

/// The mean distance to the nearest point of the other cloud, averaged over both directions.
/// It is taken at no more than 2,048 evenly chosen points of each.
double chamfer_distance(std::span<const Vec3> a, std::span<const Vec3> b, Vec3 period = {},
                        std::span<Vec3> gradient = {});

struct SinkhornEffort {
    size_t points = 256;  ///< of each cloud at most, evenly chosen; it takes 8 bytes for each pair
    int warm_up = 0;      ///< averaged iterations at first, which all but solve clouds that are alike
    int iterations = 200;
    double tolerance = 1e-3;  ///< of the marginals, relative
    double blur = 0;          ///< a length squared; 0 for 5% of the mean cost, which the gradient takes as fixed
};

/// The debiased Sinkhorn divergence (Feydy et al., 2019) with squared distances as the cost, so a length squared.
double sinkhorn_divergence(std::span<const Vec3> a, std::span<const Vec3> b, Vec3 period = {},
                           const SinkhornEffort& effort = {}, std::span<Vec3> gradient = {});

/// At most `most` indices below `count`, evenly spread.
std::vector<size_t> spread_indices(size_t count, size_t most);

}  // namespace mote
