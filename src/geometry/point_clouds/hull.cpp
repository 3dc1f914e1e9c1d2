#include "geometry/point_clouds/hull.hpp"

#include <algorithm>
#include <functional>
#include <numbers>

#include "core/random.hpp"
#include "geometry/cell_list.hpp"
#include "geometry/point_clouds/points.hpp"

namespace mote {
namespace {

constexpr size_t view_count = 48;
constexpr float most_pixels = 400;  // on a side

/// Spread evenly over a half sphere, on a Fibonacci spiral.
Vec3 direction_of(size_t view) {
    const auto k = static_cast<float>(view);
    const float z = (k + 0.5F) / view_count, across = std::sqrt(1 - z * z);
    const float angle = 2 * std::numbers::pi_v<float> * std::numbers::phi_v<float> * k;
    return {across * std::cos(angle), across * std::sin(angle), z};
}

Bounds bounds_along(const Basis& basis, std::span<const Vec3> points) {
    Bounds bounds;
    for (const Vec3& point : points) bounds.include(basis.to_local(point));
    return bounds;
}

/// Without the outermost two hundredth of the points on each side, which are noise or strays.
Bounds trimmed_bounds(const Basis& basis, std::span<const Vec3> points) {
    Bounds bounds;
    std::vector<float> along(points.size());
    for (size_t axis = 0; axis < 3; ++axis) {
        std::ranges::transform(points, along.begin(), [&](Vec3 point) { return dot(basis.axis[axis], point); });
        bounds.low[axis] = quantile_of(along, 0.005);
        bounds.high[axis] = quantile_of(along, 0.995);
    }
    return bounds;
}

}  // namespace

Hull::Hull(std::span<const Vec3> scan, float pitch, const Walls& walls, float touch, Vec3 gravity)
    : bounds_(bounds_of(scan)),
      pixel_(std::max(0.9F * pitch, norm(bounds_.size()) / most_pixels)),
      support_(find_support(scan, walls, touch, gravity)) {
    for (size_t view = 0; view < view_count; ++view) views_.push_back(look(scan, direction_of(view)));
    for (const Vec3& point : scan) {
        if (support_) bounds_.include(point - support_->gap(point) * support_->normal);
    }
}

/// The plane of the wall that most of the near points are at, of those that bear weight.
std::optional<Hull::Plane> Hull::find_support(std::span<const Vec3> scan, const Walls& walls, float touch,
                                              Vec3 gravity) {
    std::vector<uint32_t> buffer;
    std::vector<Plane> planes;
    for (const Vec3& point : thinned(scan, 4096)) {
        const auto gap = walls.gap(point, buffer);
        if (gap && gap->distance < touch)
            planes.push_back({walls.boundary().position[gap->sample], walls.boundary().normal[gap->sample]});
    }
    // A finger that presses on the body, or an obstacle beside it, has some of the body behind its plane.
    std::erase_if(planes, [&](const Plane& plane) {
        return std::ranges::any_of(scan, [&](Vec3 point) { return plane.gap(point) < -touch; });
    });
    const auto bears = [&](const Plane& plane) { return dot(plane.normal, normalized(gravity)) < -0.5F; };
    if (std::ranges::any_of(planes, bears)) std::erase_if(planes, std::not_fn(bears));
    if (planes.empty()) return std::nullopt;
    return std::ranges::max(planes, {}, [&](const Plane& plane) {
        return std::ranges::count_if(planes,
                                     [&](const Plane& other) { return dot(plane.normal, other.normal) > 0.99F; });
    });
}

Hull::View Hull::look(std::span<const Vec3> scan, Vec3 direction) const {
    const Vec3 side = perpendicular(direction);
    View view{{{side, cross(direction, side), direction}}, {}};
    const Bounds seen = bounds_along(view.basis, scan);
    view.corner = seen.low - Vec3{pixel_, pixel_, 0};
    view.width = static_cast<size_t>(seen.size().x / pixel_) + 4;
    view.height = static_cast<size_t>(seen.size().y / pixel_) + 4;
    view.depths.assign(view.width * view.height, {INFINITY, -INFINITY});
    for (const Vec3& point : scan) {
        const Vec3 at = (view.basis.to_local(point) - view.corner) / pixel_;
        const size_t first = static_cast<size_t>(at.y - 0.5F) * view.width + static_cast<size_t>(at.x - 0.5F);
        for (const size_t pixel : {first, first + 1, first + view.width, first + view.width + 1}) {
            auto& [least, most] = view.depths[pixel];
            least = std::min(least, at.z);
            most = std::max(most, at.z);
        }
    }
    return view;
}

int Hull::vote(const View& view, Vec3 point) const {
    constexpr float one_layer = 1.5F;  // pixels
    const Vec3 at = (view.basis.to_local(point) - view.corner) / pixel_;
    if (at.x < 0 || at.y < 0 || at.x >= static_cast<float>(view.width) || at.y >= static_cast<float>(view.height))
        return -1;
    const auto [least, most] = view.depths[static_cast<size_t>(at.y) * view.width + static_cast<size_t>(at.x)];
    if (least > most) return -1;
    if (most - least > one_layer && at.z > least && at.z < most) return 1;
    if (most - least > 3 * one_layer) return -1;
    // One layer, perhaps at a slant: the point is inside if the wall is on its other side.
    if (!support_) return 0;
    return ((least + most) / 2 - at.z) * dot(view.basis.axis[2], support_->normal) > 0 ? 1 : -1;
}

int Hull::votes(Vec3 point) const {
    if (support_ && support_->gap(point) < 0) return -static_cast<int>(view_count);
    int sum = 0;
    for (const View& view : views_) sum += vote(view, point);
    return sum;
}

bool Hull::contains(Vec3 point) const { return votes(point) > 0; }

std::pair<float, Vec3> Hull::nearest(Vec3 point, float reach) const {
    Vec3 slope;
    for (const Vec3 axis : Basis{}.axis)
        slope += static_cast<float>(votes(point - 0.7F * reach * axis) - votes(point + 0.7F * reach * axis)) * axis;
    const Vec3 normal = normalized(slope);
    const bool inside = contains(point);
    const float side = inside ? -1 : 1;
    float near = 0, far = reach;
    for (int halving = 0; halving < 6; ++halving) {
        const float middle = (near + far) / 2;
        (contains(point - side * middle * normal) == inside ? near : far) = middle;
    }
    return {side * (near + far) / 2, normal};
}

std::vector<Vec3> Hull::fill(float pitch) const {
    const auto half = [&](size_t axis) { return static_cast<int>(bounds_.size()[axis] / 2 / pitch) + 2; };
    std::vector<Vec3> inside;
    for (int x = -half(0); x <= half(0); ++x) {
        for (int y = -half(1); y <= half(1); ++y) {
            for (int z = -half(2); z <= half(2); ++z) {
                const Vec3 point = bounds_.center() +
                                   pitch * Vec3{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)};
                if (contains(point)) inside.push_back(point);
            }
        }
    }
    return inside;
}

std::vector<Vec3> Hull::outline(std::span<const Vec3> scan, float spacing) const {
    const std::vector<Vec3> inside = fill(spacing / 3);
    CellList cells;
    cells.build(inside, spacing / 2);
    std::vector<uint32_t> buffer;
    std::vector<Vec3> points;
    if (inside.empty()) return points;
    std::ranges::copy_if(scan, std::back_inserter(points),
                         [&](Vec3 point) { return !cells.find(point, buffer).empty(); });
    if (!support_) return points;
    const auto lowest = [&](std::span<const Vec3> of) {
        return support_->gap(std::ranges::min(of, {}, [&](Vec3 point) { return support_->gap(point); }));
    };
    if (!points.empty() && lowest(points) < lowest(inside) + spacing / 6) return points;  // the foot was seen
    for (const Vec3& point : inside) {
        if (support_->gap(point) < spacing / 3) points.push_back(point - support_->gap(point) * support_->normal);
    }
    return points;
}

std::pair<Basis, Bounds> smallest_box(std::span<const Vec3> points) {
    const std::vector<Vec3> some = thinned(points, 2048);
    Basis best;
    float least = INFINITY;
    const auto attempt = [&](const Basis& basis) {
        const Vec3 size = trimmed_bounds(basis, some).size();
        if (size.x * size.y * size.z < least) std::tie(least, best) = std::pair(size.x * size.y * size.z, basis);
    };
    attempt({});
    Random random{0xb0};
    float angle = 1;
    for (int round = 0; round < 20; ++round, angle *= 0.7F) {
        for (int tries = 0; tries < (round == 0 ? 200 : 20); ++tries)
            attempt(best.turned(normalized(random.normal_vector()), angle * random.normal()));
    }
    return {best, trimmed_bounds(best, points)};
}

}  // namespace mote
