#include "geometry/wall_tree.hpp"

#include <algorithm>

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
float covering_radius(std::span<const Facet> facets) {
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
    return 1.25F + 3 * std::max(0.85F - sum / static_cast<float>(probes), 0.0F);
}

/// How far the disc reaches from its centre along a unit vector, at any time in the step.
float disc_extent(const Facet& facet, Vec3 direction) {
    const float tilt = facet.turn == Vec3{} ? 0 : norm(facet.turn);
    return facet.radius * std::min(norm(cross(facet.normal, direction)) + tilt, 1.0F);
}

}  // namespace

WallTree::WallTree(const Boundary& boundary, int dimension, Vec3 period) : period_(period) {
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
    const float radius = covering_radius(facets);
    for (Facet& facet : facets) {
        facet.radius = radius * facet.pitch;
        facet.root = static_cast<uint32_t>(roots_.size());
    }
    roots_.push_back({static_cast<uint32_t>(nodes_.size()), flat});
    std::vector<Center> centers(facets.size());
    for (uint32_t k = 0; k < facets.size(); ++k) centers[k] = {facets[k].position, k};
    split(centers, static_cast<uint32_t>(facets.data() - facets_.data()));
    const std::vector<Facet> unsorted(facets.begin(), facets.end());
    for (size_t k = 0; k < facets.size(); ++k) facets[k] = unsorted[centers[k].facet];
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
    nodes_[index].axis = axis;
    split(centers.subspan(first), begin + static_cast<uint32_t>(first));
}

void WallTree::move(const Boundary& boundary, float duration) {
    for (Facet& facet : facets_) {
        facet.position = minimum_image(boundary.position[facet.sample], period_);
        facet.normal = boundary.normal[facet.sample];
        facet.shift = duration * boundary.velocity_of(facet.sample);
        facet.turn = duration * boundary.turning_of(facet.sample);
    }
    fit();
}

void WallTree::fit() {
    float squared_tilt = 0;
    for (size_t index = nodes_.size(); index-- > 0;) {
        Node& node = nodes_[index];
        if (node.second != 0) {
            node.box = nodes_[index + 1].box;
            node.box.include(std::array{nodes_[node.second].box.low, nodes_[node.second].box.high});
            continue;
        }
        node.box = {};
        for (const Facet& facet : std::span(facets_).subspan(node.begin, node.end - node.begin)) {
            const Vec3 extent{disc_extent(facet, {1, 0, 0}), disc_extent(facet, {0, 1, 0}),
                              disc_extent(facet, {0, 0, 1})};
            const Vec3 start = facet.position_at(0);
            node.box.include(
                std::array{facet.position - extent, facet.position + extent, start - extent, start + extent});
            squared_tilt = std::max(squared_tilt, facet.radius * facet.radius * squared_norm(facet.turn));
        }
    }
    tilt_ = std::sqrt(squared_tilt);
    all_ = {};
    for (Root& root : roots_) {
        const Node& top = nodes_[root.node];
        all_.include(std::array{top.box.low, top.box.high});
        if (!root.flat) continue;
        root = {root.node, true, facets_[top.begin].position, facets_[top.begin].normal};
        for (const Facet& facet : std::span(facets_).subspan(top.begin, top.end - top.begin)) {
            const float end = dot(facet.position - root.anchor, root.normal),
                        start = end - dot(facet.shift, root.normal);
            const float extent = disc_extent(facet, root.normal);
            root.low = std::min(root.low, std::min(start, end) - extent);
            root.high = std::max(root.high, std::max(start, end) + extent);
            root.parallel = root.parallel && extent < 0.01F * facet.pitch && dot(facet.normal, root.normal) > 0;
        }
    }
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
