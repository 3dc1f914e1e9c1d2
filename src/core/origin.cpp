#include "core/origin.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace mote {
namespace {

/// Within this many extents of zero, an origin would gain under two bits.
constexpr double far_in_extents = 2;

WorldPoint round_origin(const WorldPoint& center, double extent, double spacing, double far_in_spacings) {
    const auto beyond = [&](double limit, double value) {
        return std::abs(value) > std::max(limit, far_in_extents * extent);
    };
    // Coarse points count as one unit apart, so that they keep their decimals too.
    const double far = far_in_spacings * std::min(spacing, 1.0);
    if (std::ranges::none_of(center, [&](double value) { return beyond(far, value); })) return {};
    const double round = std::pow(10.0, std::floor(std::log10(std::max(extent, 100 * spacing))));
    WorldPoint origin{};
    for (size_t axis = 0; axis < 3; ++axis) {
        if (beyond(0, center[axis])) origin[axis] = round * std::round(center[axis] / round);
    }
    return origin;
}

WorldPoint round_origin(std::span<const WorldPoint> points, double far_in_spacings) {
    WorldPoint low{HUGE_VAL, HUGE_VAL, HUGE_VAL}, high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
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
    const double extent = std::max({high[0] - low[0], high[1] - low[1], high[2] - low[2]});
    const double spacing = extent > 0 ? extent / std::cbrt(count) : 1;  // a lone point has no scale of its own
    return round_origin(
        {std::midpoint(low[0], high[0]), std::midpoint(low[1], high[1]), std::midpoint(low[2], high[2])}, extent,
        spacing, far_in_spacings);
}

/// From there on, 32 bits resolve less than a ten-thousandth of a spacing, and a thousandth.
constexpr double far_for_reading = 1e3, far_for_a_scene = 1e4;

}  // namespace

WorldPoint origin_near(std::span<const WorldPoint> points) { return round_origin(points, far_for_reading); }

WorldPoint scene_origin(std::span<const WorldPoint> particles) { return round_origin(particles, far_for_a_scene); }

WorldPoint scene_origin(const WorldPoint& center, double spacing) {
    return round_origin(center, 0, spacing, far_for_a_scene);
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
