#include "core/origin.hpp"

#include <algorithm>
#include <cmath>

namespace mote {
namespace {

/// Within this many spacings of zero, 32 bits resolve a ten-thousandth of a spacing.
constexpr double far_in_spacings = 1000;

/// Within this many extents of zero, an origin would gain under two bits.
constexpr double far_in_extents = 2;

}  // namespace

WorldPoint origin_near(std::span<const WorldPoint> points) {
    WorldPoint low{INFINITY, INFINITY, INFINITY}, high{-INFINITY, -INFINITY, -INFINITY};
    double count = 0;
    for (const WorldPoint& point : points) {
        if (!std::isfinite(point[0] + point[1] + point[2])) continue;
        for (size_t axis = 0; axis < 3; ++axis) {
            low[axis] = std::min(low[axis], point[axis]);
            high[axis] = std::max(high[axis], point[axis]);
        }
        ++count;
    }
    if (count == 0) return {};
    double extent = std::max({high[0] - low[0], high[1] - low[1], high[2] - low[2]});
    if (extent == 0) extent = 1;  // a lone point has no scale of its own
    const double far = std::max(far_in_spacings * extent / std::cbrt(count), far_in_extents * extent);
    const double round = std::pow(10.0, std::floor(std::log10(extent)));
    WorldPoint origin{};
    for (size_t axis = 0; axis < 3; ++axis) {
        const double center = 0.5 * (low[axis] + high[axis]);
        if (std::abs(center) > far) origin[axis] = round * std::round(center / round);
    }
    return origin;
}

std::vector<Vec3> to_local(std::span<const WorldPoint> points, const WorldPoint& origin) {
    std::vector<Vec3> local(points.size());
    std::ranges::transform(points, local.begin(), [&](const WorldPoint& point) { return to_local(point, origin); });
    return local;
}

std::vector<WorldPoint> to_world(std::span<const Vec3> points, const WorldPoint& origin) {
    std::vector<WorldPoint> world(points.size());
    std::ranges::transform(points, world.begin(), [&](Vec3 point) { return to_world(point, origin); });
    return world;
}

void change_origin(std::span<Vec3> points, const WorldPoint& from, const WorldPoint& to) {
    if (from == to) return;
    for (Vec3& point : points) point = to_local(to_world(point, from), to);
}

}  // namespace mote
