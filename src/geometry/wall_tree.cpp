#include "geometry/wall_tree.hpp"

#include <algorithm>
#include <utility>

#include "geometry/walls.hpp"

namespace mote {
namespace {

constexpr size_t leaf_facets = 8, most_planes = 12, least_plane_facets = 16;

bool coplanar(const Facet& a, const Facet& b) {
    return squared_norm(a.normal - b.normal) < 1e-10F &&
           std::abs(dot(a.position - b.position, a.normal)) < 0.01F * a.pitch;
}

/// Moves the facets of a large plane to the front, and returns how many they are. It tries the planes of a few facets.
size_t gather_plane(std::span<Facet> facets) {
    constexpr size_t tries = 8;
    for (size_t k = 0; k < tries && facets.size() >= least_plane_facets; ++k) {
        const Facet model = facets[k * facets.size() / tries];
        const auto belongs = [&](const Facet& facet) { return coplanar(model, facet); };
        const auto count = static_cast<size_t>(std::ranges::count_if(facets, belongs));
        if (count < std::max(least_plane_facets, facets.size() / 50)) continue;
        std::ranges::partition(facets, belongs);
        return count;
    }
    return 0;
}

/// The radius of the discs, in pitches. On a square grid 1.25 also spans the strip along a wall that an obstacle has
/// buried the samples of. Scattered or stretched samples have nearer neighbours, and wider holes between them.
constexpr float grid_radius = 1.25F;
float covering_radius(float nearest_neighbour) { return grid_radius + 3 * std::max(0.85F - nearest_neighbour, 0.0F); }

/// The mean distance to it, in pitches.
float nearest_neighbour_of(std::span<const Facet> facets) {
    const size_t probes = std::min<size_t>(facets.size(), 8);
    float sum = 0;
    for (size_t k = 0; k < probes; ++k) {
        const Facet& probe = facets[(2 * k + 1) * facets.size() / (2 * probes)];
        float least = probe.pitch * probe.pitch;
        for (const Facet& other : facets) {
            const float squared = squared_norm(other.position - probe.position);
            if (squared < least && &other != &probe && dot(other.normal, probe.normal) > 0.5F) least = squared;
        }
        sum += std::sqrt(least) / probe.pitch;
    }
    return sum / static_cast<float>(probes);
}

/// How far the disc reaches from its centre along a unit vector, at any time in the step.
float disc_extent(const Facet& facet, Vec3 direction) {
    const float tilt = facet.turn == Vec3{} ? 0 : norm(facet.turn);
    return facet.radius * std::min(norm(cross(facet.normal, direction)) + tilt, 1.0F);
}

bool has_same_disc(const Facet& facet, const Facet* other) {
    return other != nullptr && facet.normal == other->normal && facet.turn == other->turn &&
           facet.radius == other->radius;
}

/// Takes each facet from the place that `order` gives, by cycles: a copy of a large floor would cost more in page
/// faults.
void permute(std::span<Facet> facets, std::span<uint32_t> order) {
    for (uint32_t first = 0; first < facets.size(); ++first) {
        const Facet held = facets[first];
        uint32_t k = first;
        for (; order[k] != first; k = std::exchange(order[k], k)) facets[k] = facets[order[k]];
        facets[order[k] = k] = held;
    }
}

}  // namespace

WallTree::WallTree(const Boundary& boundary, int dimension, Vec3 period) : dimension_(dimension), period_(period) {
    facets_.reserve(boundary.size());
    for (uint32_t k = 0; k < boundary.size(); ++k) {
        facets_.push_back({minimum_image(boundary.position[k], period),
                           boundary.normal[k],
                           {},
                           {},
                           pitch_of(boundary.area[k], dimension),
                           0,
                           k,
                           0});
    }
    std::span<Facet> rest = facets_;
    while (!rest.empty()) {
        const size_t plane = roots_.size() < most_planes ? gather_plane(rest) : 0;
        add_root(rest.first(plane > 0 ? plane : rest.size()), plane > 0);
        rest = rest.subspan(plane > 0 ? plane : rest.size());
    }
    fit();
}

void WallTree::add_root(std::span<Facet> facets, bool flat) {
    const auto first = static_cast<uint32_t>(facets.data() - facets_.data());
    std::vector<Vec3> positions(flat ? facets.size() : 0);
    for (size_t k = 0; k < positions.size(); ++k) positions[k] = facets[k].position;
    auto lattice = flat ? PlaneLattice::fit(positions, grid_radius * facets[0].pitch, dimension_) : std::nullopt;
    const float radius = covering_radius(lattice ? lattice->pitch() / facets[0].pitch : nearest_neighbour_of(facets));
    for (Facet& facet : facets) {
        facet.radius = radius * facet.pitch;
        facet.root = static_cast<uint32_t>(roots_.size());
    }
    roots_.push_back({static_cast<uint32_t>(nodes_.size()), flat});
    std::vector<uint32_t> order;
    order.reserve(facets.size());
    if (lattice) {
        split(*lattice, lattice->whole(), first, order);
        roots_.back().lattice = static_cast<int>(lattices_.size());
        lattices_.push_back(std::move(*lattice));
    } else {
        std::vector<Center> centers(facets.size());
        for (uint32_t k = 0; k < facets.size(); ++k) centers[k] = {facets[k].position, k};
        split(centers, first);
        for (const Center& center : centers) order.push_back(center.facet);
    }
    permute(facets, order);
}

/// By halves of the grid, which needs no sorting. The lattice's points become the places that `order` gives them.
// NOLINTNEXTLINE(misc-no-recursion): its depth is logarithmic
void WallTree::split(PlaneLattice& lattice, PlaneLattice::Block block, uint32_t first, std::vector<uint32_t>& order) {
    const uint32_t count = lattice.count(block), begin = first + static_cast<uint32_t>(order.size());
    const size_t side = block.high[1] - block.low[1] > block.high[0] - block.low[0] ? 1 : 0, index = nodes_.size();
    PlaneLattice::Block lower = block, upper = block;
    lower.high[side] = upper.low[side] = (block.low[side] + block.high[side]) / 2;
    if (const uint32_t below = lattice.count(lower); count > leaf_facets && (below == 0 || below == count))
        return split(lattice, below == 0 ? upper : lower, first, order);
    nodes_.push_back({{}, begin, begin + count});
    if (count > leaf_facets) {
        split(lattice, lower, first, order);
        nodes_[index].second = static_cast<uint32_t>(nodes_.size());
        split(lattice, upper, first, order);
        return;
    }
    for (int a = block.low[0]; a < block.high[0]; ++a) {
        for (int b = block.low[1]; b < block.high[1]; ++b) {
            if (uint32_t& point = lattice.point(a, b); point != PlaneLattice::none)
                order.push_back(std::exchange(point, first + static_cast<uint32_t>(order.size())));
        }
    }
}

/// At the middle of the longest axis, or at the median if that would be lopsided.
// NOLINTNEXTLINE(misc-no-recursion): its depth is logarithmic
void WallTree::split(std::span<Center> centers, uint32_t begin) {
    const size_t index = nodes_.size();
    nodes_.push_back({{}, begin, begin + static_cast<uint32_t>(centers.size())});
    if (centers.size() <= leaf_facets) return;
    Bounds bounds;
    for (const Center& center : centers) bounds.include(center.position);
    const Vec3 size = bounds.size();
    const uint32_t wider = size.y > size.x ? 1 : 0, axis = size.z > size[wider] ? 2 : wider;
    const float Vec3::* member = std::array{&Vec3::x, &Vec3::y, &Vec3::z}[axis];
    const auto along = [&](const Center& center) { return center.position.*member; };
    size_t first =
        centers.size() -
        std::ranges::partition(centers, [middle = bounds.center()[axis]](float x) { return x < middle; }, along).size();
    if (3 * std::min(first, centers.size() - first) < centers.size()) {
        first = centers.size() / 2;
        std::ranges::nth_element(centers, centers.begin() + std::ssize(centers) / 2, {}, along);
    }
    split(centers.first(first), begin);
    nodes_[index].second = static_cast<uint32_t>(nodes_.size());
    split(centers.subspan(first), begin + static_cast<uint32_t>(first));
}

void WallTree::move(const Boundary& boundary, float duration) {
    float squared_shift = 0;
    for (Facet& facet : facets_) {
        const Vec3 position = minimum_image(boundary.position[facet.sample], period_);
        if (position != facet.position || boundary.velocity_of(facet.sample) != Vec3{}) roots_[facet.root].lattice = -1;
        facet.position = position;
        facet.normal = boundary.normal[facet.sample];
        facet.shift = duration * boundary.velocity_of(facet.sample);
        facet.turn = duration * boundary.turning_of(facet.sample);
        squared_shift = std::max(squared_shift, squared_norm(facet.shift));
    }
    greatest_shift_ = std::sqrt(squared_shift);
    fit();
}

void WallTree::fit() {
    float squared_tilt = 0;
    const Facet* measured = nullptr;  // the facets of a plane have one extent
    Vec3 extent;
    for (size_t index = nodes_.size(); index-- > 0;) {
        Node& node = nodes_[index];
        if (node.second != 0) {
            const Bounds &first = nodes_[index + 1].box, &second = nodes_[node.second].box;
            node.box = first;
            node.box.include(std::array{second.low, second.high});
            node.apart = second.center() - first.center();
            node.middle = dot(node.apart, first.center() + second.center()) / 2;
            continue;
        }
        node.box = {};
        for (const Facet& facet : std::span(facets_).subspan(node.begin, node.end - node.begin)) {
            if (!has_same_disc(facet, std::exchange(measured, &facet))) {
                extent = {disc_extent(facet, {1, 0, 0}), disc_extent(facet, {0, 1, 0}), disc_extent(facet, {0, 0, 1})};
                squared_tilt = std::max(squared_tilt, facet.radius * facet.radius * squared_norm(facet.turn));
            }
            node.box.include(facet.position - extent);
            node.box.include(facet.position + extent);
            if (facet.shift != Vec3{})
                node.box.include(std::array{facet.position_at(0) - extent, facet.position_at(0) + extent});
        }
    }
    tilt_ = std::sqrt(squared_tilt);
    fit_roots();
}

void WallTree::fit_roots() {
    all_ = {};
    root_boxes_.resize((roots_.size() + 3) / 4);
    for (size_t index = 0; index < roots_.size(); ++index) {
        Root& root = roots_[index];
        const Node& top = nodes_[root.node];
        all_.include(std::array{top.box.low, top.box.high});
        for (size_t axis = 0; axis < 3; ++axis) {
            root_boxes_[index / 4].low[axis][index % 4] = top.box.low[axis];
            root_boxes_[index / 4].high[axis][index % 4] = top.box.high[axis];
        }
        if (!root.flat) continue;
        root = {root.node, true, facets_[top.begin].position, facets_[top.begin].normal, 0, 0, true, root.lattice};
        float thickness = 0;
        const Facet* measured = nullptr;
        for (const Facet& facet : std::span(facets_).subspan(top.begin, top.end - top.begin)) {
            const float end = dot(facet.position - root.anchor, root.normal),
                        start = end - dot(facet.shift, root.normal);
            if (!has_same_disc(facet, std::exchange(measured, &facet))) thickness = disc_extent(facet, root.normal);
            root.low = std::min(root.low, std::min(start, end) - thickness);
            root.high = std::max(root.high, std::max(start, end) + thickness);
            root.parallel = root.parallel && thickness < 0.01F * facet.pitch && dot(facet.normal, root.normal) > 0;
        }
    }
}

const Facet* WallTree::nearest_in(const Root& root, Vec3 point, float time, float radius) const {
    const Facet* found = nullptr;
    float least = std::pow(radius + facets_[nodes_[root.node].begin].pitch, 2.0F);
    descend(
        root, point, [&](const Bounds& box) { return squared_distance(box, point) < least; },
        [&](const Facet& facet) {
            if (const float squared = squared_norm(point - facet.position_at(time)); squared < least) {
                least = squared;
                found = &facet;
            }
        });
    return found;
}

bool WallTree::may_be_behind(Vec3 point, float radius, float depth) const {
    bool may = false;
    each_image(point, segment_bounds({}, {}, radius), [&](const Root& root, Vec3 center) {
        if (root.flat && root.parallel && dot(center - root.anchor, root.normal) > root.high - depth) return;
        may = may || squared_distance(nodes_[root.node].box, center) < radius * radius;
    });
    return may;
}

std::array<std::array<int, 2>, 3> WallTree::images_of(Vec3 point, const Bounds& extent) const {
    constexpr float most_boxes = 64;  // bounds the work for a path that is not finite, or absurd
    std::array<std::array<int, 2>, 3> range{};
    for (size_t axis = 0; axis < 3; ++axis) {
        if (period_[axis] == 0) continue;
        const auto boxes = [&](float distance) {
            return std::fmin(std::fmax(distance / period_[axis], -most_boxes), most_boxes);
        };
        range[axis] = {static_cast<int>(std::ceil(boxes(all_.low[axis] - point[axis] - extent.high[axis]))),
                       static_cast<int>(std::floor(boxes(all_.high[axis] - point[axis] - extent.low[axis])))};
    }
    return range;
}

}  // namespace mote
