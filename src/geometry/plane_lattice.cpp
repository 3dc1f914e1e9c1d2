#include "geometry/plane_lattice.hpp"

namespace mote {
namespace {

/// The shortest offset from the first point to another that is not along `other_than`; zero if there is none.
Vec3 shortest_offset(std::span<const Vec3> points, Vec3 other_than) {
    Vec3 best;
    float least = INFINITY;
    for (const Vec3& point : points.subspan(1)) {
        const Vec3 offset = point - points[0];
        const float squared = squared_norm(offset);
        if (squared >= least || std::pow(dot(offset, other_than), 2.0F) > 0.5F * squared) continue;
        least = squared;
        best = offset;
    }
    return best;
}

}  // namespace

std::optional<PlaneLattice> PlaneLattice::fit(std::span<const Vec3> points, float radius, int dimension) {
    const Vec3 a = shortest_offset(points, {}), b = dimension == 3 ? shortest_offset(points, normalized(a)) : Vec3{};
    if (a == Vec3{} || (dimension == 3 && b == Vec3{}) || std::max(norm(a + b), norm(a - b)) > 2 * radius)
        return std::nullopt;
    PlaneLattice lattice;
    lattice.origin_ = points[0];
    lattice.pitch_ = norm(a);
    lattice.dual_ = {a / squared_norm(a), Vec3{}};
    if (const Vec3 area = cross(a, b); dimension == 3)
        lattice.dual_ = {cross(b, area) / squared_norm(area), cross(area, a) / squared_norm(area)};
    return lattice.fill(points) ? std::optional(std::move(lattice)) : std::nullopt;
}

bool PlaneLattice::fill(std::span<const Vec3> points) {
    constexpr float off_centre = 0.05F, most_cells = 4;  // for each point
    std::array<float, 2> low{}, high{};
    for (const Vec3& position : points) {
        const auto place = place_of(position);
        for (size_t axis = 0; axis < 2; ++axis) {
            low[axis] = std::min(low[axis], place[axis]);
            high[axis] = std::max(high[axis], place[axis]);
        }
    }
    if (!((high[0] - low[0] + 1) * (high[1] - low[1] + 1) <= most_cells * static_cast<float>(points.size())))
        return false;
    for (size_t axis = 0; axis < 2; ++axis) {
        shift_[axis] = 0.5F - std::round(low[axis]);
        size_[axis] = static_cast<int>(high[axis] + shift_[axis]) + 1;
    }
    points_.assign(index(size_[0], 0, size_[1]), none);
    for (uint32_t k = 0; k < points.size(); ++k) {
        const auto [x, y] = place_of(points[k]);
        const int a = static_cast<int>(x), b = static_cast<int>(y);
        const float miss =
            std::max(std::abs(x - static_cast<float>(a) - 0.5F), std::abs(y - static_cast<float>(b) - 0.5F));
        if (miss > off_centre || point(a, b) != none) return false;
        point(a, b) = k;
    }
    const int width = size_[1] + 1;
    sums_.assign(index(size_[0] + 1, 0, width), 0);
    for (int a = 0; a < size_[0]; ++a) {
        uint32_t row = 0;
        for (int b = 0; b < size_[1]; ++b) {
            row += point(a, b) != none ? 1 : 0;
            sums_[index(a + 1, b + 1, width)] = sums_[index(a, b + 1, width)] + row;
        }
    }
    return true;
}

}  // namespace mote
