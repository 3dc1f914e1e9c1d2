#include "geometry/periodic_search.hpp"

#include <algorithm>
#include <complex>
#include <numbers>

namespace mote {

/// The mean on a circle. Points that fill the box evenly have none, so the first counts extra; and an odd shift keeps
/// the sides off the planes of a regular grid, where rounding would decide.
Vec3 periodic_center(std::span<const Vec3> points, Vec3 period, float spacing) {
    constexpr double first_share = 0.05, shift = 0.37;
    Vec3 center;
    for (size_t axis = 0; axis < 3; ++axis) {
        if (period[axis] == 0) continue;
        const double per_length = 2 * std::numbers::pi / period[axis];
        const auto turn = [&](Vec3 point) { return std::polar(1.0, per_length * point[axis]); };
        std::complex<double> sum = first_share * static_cast<double>(points.size()) * turn(points[0]);
        for (const Vec3& point : points) sum += turn(point);
        center[axis] = static_cast<float>(std::arg(sum) / per_length + shift * spacing);
    }
    return center;
}

void PeriodicSearch::build(std::span<const Vec3> points, float radius, Vec3 period, int slices) {
    period_ = period;
    radius_ = radius;
    repeats_ = period != Vec3{} && !points.empty();
    points_.assign(points.begin(), points.end());
    for (size_t i = 0; repeats_ && i < points.size(); ++i) points_[i] = reach(points[i], 0).center;
    cells_.build(points_, radius, slices);
}

PeriodicSearch::Reach PeriodicSearch::reach(Vec3 center, int most) const {
    Reach reach{minimum_image(center, period_)};
    for (size_t axis = 0; most > 0 && axis < 3; ++axis) {
        if (period_[axis] == 0) continue;
        const auto boxes = [&](float distance) {  // 0 for a centre that is not finite
            const float count = distance / period_[axis] + 0.5F;
            return count >= 1 ? static_cast<int>(std::min(count, static_cast<float>(most))) : 0;
        };
        reach.first[axis] = -boxes(radius_ - reach.center[axis]);
        reach.last[axis] = boxes(radius_ + reach.center[axis]);
    }
    return reach;
}

/// The nearest image is at most one box away. The results are gathered after the part that the cell list writes to.
std::span<const uint32_t> PeriodicSearch::find_across(Vec3 center, std::vector<uint32_t>& buffer) const {
    if (buffer.size() < buffer_size(points_.size())) buffer.resize(buffer_size(points_.size()));
    uint32_t* const begin = &buffer[CellList::buffer_size(points_.size())];
    uint32_t* end = begin;
    walk(reach(center, 1), buffer, [&](const Image& image) {
        end = std::ranges::copy(image.points, end).out;
        std::sort(begin, end);
        end = std::unique(begin, end);
    });
    return {begin, end};
}

}  // namespace mote
