#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "core/vec.hpp"

// Samples and summaries of sets of points.
namespace mote {

/// At most `most` of the points, evenly chosen.
std::vector<Vec3> thinned(std::span<const Vec3> cloud, size_t most);

Vec3 mean_of(std::span<const Vec3> points);

/// The value that this share of them lies below, by their keys. There must be one.
template <class T, class Key = std::identity>
T quantile_of(std::vector<T> values, double share, const Key& key = {}) {
    const auto at = values.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, at, {}, key);
    return *at;
}

/// Axis by axis.
inline Vec3 median_point(const std::vector<Vec3>& points) {
    Vec3 median;
    for (size_t axis = 0; axis < 3; ++axis)
        median[axis] = quantile_of(points, 0.5, [&](Vec3 a) { return a[axis]; })[axis];
    return median;
}

}  // namespace mote
