#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include "core/scene.hpp"
#include "geometry/periodic_search.hpp"
#include "geometry/plane_lattice.hpp"

namespace mote {

/// The disc of wall that one sample stands for, at the end of a step.
struct Facet {
    Vec3 position, normal;
    Vec3 shift, turn;  ///< what the step added to them
    float pitch;
    float radius;  ///< wide enough that the discs of a wall leave no hole
    uint32_t sample, root;

    /// At a fraction of the step.
    Vec3 position_at(float time) const { return position - (1 - time) * shift; }
    Vec3 normal_at(float time) const { return turn == Vec3{} ? normal : normalized(normal - (1 - time) * turn); }
};

/// Bounding volume hierarchies over the facets, wherever they are during a step. Each large plane has its own, inside a
/// slab, so that a particle over a floor or within a tank is cleared by a dot product for each.
///
/// A query calls visit(facet, point), where the point is the query's own, moved to the facet's periodic image.
class WallTree {
public:
    WallTree() = default;
    WallTree(const Boundary& boundary, int dimension, Vec3 period);

    /// Follows the same samples through a step of `duration` that ends at `boundary`. Allocates nothing.
    void move(const Boundary& boundary, float duration);

    bool empty() const { return facets_.empty(); }

    /// The greatest distance by which the rim of a facet tilts in the step.
    float tilt() const { return tilt_; }

    /// The facets whose front a segment may come within `front` of, or whose back within `back`, in the `share` of it
    /// that `visit` may shrink. It begins at `from` beyond the query's point.
    template <class Visit>
    void along(Vec3 point, Vec3 from, Vec3 step, float front, float back, const float& share,
               const Visit& visit) const {
        const float margin = std::max(front, back), half = norm(step) / 2 + greatest_shift_;
        each_image(point, segment_bounds(from, from + step, margin), [&](const Root& root, Vec3 image) {
            float first = 0, last = 1;
            if (root.flat) {
                const float height = dot((image - root.anchor) + from, root.normal), rise = dot(step, root.normal);
                const auto [bottom, top] = root.slab(front, back);
                if (height + std::min(rise, 0.0F) >= top || height + std::max(rise, 0.0F) <= bottom) return;
                if (rise != 0) {
                    first = std::max(std::min((top - height) / rise, (bottom - height) / rise), 0.0F);
                    last = std::min(std::max((top - height) / rise, (bottom - height) / rise), 1.0F);
                }
            }
            const Bounds box = segment_bounds(image + from + first * step, image + from + last * step, margin);
            descend(
                root, image + from + first * step,
                [&](const Bounds& node) { return first < share && overlap(node, box); },
                [&](const Facet& facet) {
                    if (squared_norm((image - facet.position) + (from + step / 2)) <
                        (facet.radius + half) * (facet.radius + half) + margin * (margin + 2 * half))
                        visit(facet, image);
                });
        });
    }

    /// Whether `test` holds for a facet that the convex hull of `offsets` from the point may come that near to.
    template <class Test>
    bool any_near(Vec3 point, std::span<const Vec3> offsets, float front, float back, const Test& test) const {
        const Bounds hull = bounds_of(offsets), extent = segment_bounds(hull.low, hull.high, std::max(front, back));
        bool found = false;
        each_image(point, extent, [&](const Root& root, Vec3 image) {
            const Bounds box{image + extent.low, image + extent.high};
            if (root.flat) {
                const auto height = [&](Vec3 offset) { return dot((image - root.anchor) + offset, root.normal); };
                const auto [lowest, highest] = std::ranges::minmax(offsets | std::views::transform(height));
                if (const auto [bottom, top] = root.slab(front, back); lowest >= top || highest <= bottom) return;
            }
            descend(
                root, image, [&](const Bounds& node) { return !found && overlap(node, box); },
                [&](const Facet& facet) { found = found || test(facet, image); });
        });
        return found;
    }

    /// The facets that may be nearer than `radius`, which `visit` may shrink. Leaves out the plane of `beside`.
    template <class Visit>
    void around(Vec3 point, const float& radius, const Facet* beside, const Visit& visit) const {
        each_image(point, segment_bounds({}, {}, radius), [&](const Root& root, Vec3 center) {
            if (beside != nullptr && is_flat(*beside) && &root == &roots_[beside->root]) return;
            const float height = root.flat ? dot(center - root.anchor, root.normal) : 0;
            const float off_plane = root.flat ? std::max(height - root.high, root.low - height) : 0;
            const auto is_near = [&](const Bounds& node) {
                return off_plane < radius && squared_distance(node, center) < radius * radius;
            };
            descend(root, center, is_near, [&](const Facet& facet) { visit(facet, center); });
        });
    }

    /// The radius that is surely a facet's own: that of its cell on a square grid. The rest of the disc is its rim.
    float core_radius(const Facet& facet) const { return (dimension_ == 3 ? 0.72F : 0.51F) * facet.pitch; }

    /// For each plane, and for the remaining walls together, calls visit(facet, start, over) with the facet that is
    /// nearest to the point at `share` of a path, if the path may come within `reach`. `start` is where the path
    /// begins, from that facet; `over` says that the point surely lies over it. A plane that the start is over `depth`
    /// behind is left out, and sets `skipped` if the point may lie over it.
    template <class Visit>
    void nearest_of_each(Vec3 from, Vec3 travel, float share, float reach, float depth, bool& skipped,
                         const Visit& visit) const {
        const Bounds extent = segment_bounds({}, travel, reach);
        each_image(from, extent, [&](const Root& root, Vec3 start) {
            const float height = root.flat ? dot(start - root.anchor, root.normal) : 0;
            if (root.flat) {
                const float end = height + dot(travel, root.normal);
                if (std::min(height, end) > root.high + reach || std::max(height, end) < root.low - reach) return;
            }
            const Vec3 probe = start + share * travel;
            const PlaneLattice* lattice = lattice_of(root);
            const uint32_t under = lattice != nullptr ? lattice->point_under(probe) : PlaneLattice::none;
            if (root.flat && root.parallel && height < root.low - depth) {
                skipped = skipped || lattice == nullptr || under != PlaneLattice::none;
                return;
            }
            const Facet* facet = under != PlaneLattice::none
                                     ? &facets_[under]
                                     : nearest_in(root, probe, share, reach + (1 - share) * norm(travel));
            if (facet != nullptr) visit(*facet, start - facet->position_at(0), under != PlaneLattice::none);
        });
    }

    /// A regular plane that stands still.
    struct Plane {
        Vec3 normal;
        float height;  ///< of the segment's start
        const PlaneLattice* lattice;
    };

    /// Calls visit(plane) for the regular planes that a segment comes within `front` or `back` of. Returns false if it
    /// may come that near to any other wall.
    template <class Visit>
    bool planes_along(Vec3 from, Vec3 to, float front, float back, const Visit& visit) const {
        if (period_ != Vec3{}) return false;
        for (uint32_t near = roots_near(segment_bounds(from, to, std::max(front, back))); near != 0; near &= near - 1) {
            const Root& root = roots_[static_cast<size_t>(std::countr_zero(near))];
            const float height = root.flat ? dot(from - root.anchor, root.normal) : 0;
            if (root.flat) {
                const float end = dot(to - root.anchor, root.normal);
                const auto [bottom, top] = root.slab(front, back);
                if (std::min(height, end) >= top || std::max(height, end) <= bottom) continue;
            }
            if (lattice_of(root) == nullptr) return false;
            visit(Plane{root.normal, height, lattice_of(root)});
        }
        return true;
    }
    const Facet& facet(uint32_t index) const { return facets_[index]; }

    /// False if the point is surely in front of every facet within `radius`, or less than `depth` behind it.
    bool may_be_behind(Vec3 point, float radius, float depth) const;

private:
    /// Its first child follows it. A leaf has no second.
    struct Node {
        Bounds box;
        uint32_t begin, end, second = 0;
        Vec3 apart{};      ///< from its first child to its second
        float middle = 0;  ///< the dot product of that with a point between them
    };

    struct Center {
        Vec3 position;
        uint32_t facet;
    };

    /// If flat, its facets keep from `low` to `high` over the plane through the anchor.
    struct Root {
        uint32_t node;
        bool flat;
        Vec3 anchor{}, normal{};
        float low = 0, high = 0;
        bool parallel = true;  ///< they still face the same way, though they may have moved apart
        int lattice = -1;      ///< of a regular plane that has never moved

        std::pair<float, float> slab(float front, float back) const {
            return parallel ? std::pair(low - back, high + front)
                            : std::pair(low - std::max(front, back), high + std::max(front, back));
        }
    };

    /// The boxes of four roots, by axis, so that one vector comparison serves them all.
    struct RootBoxes {
        using Bits [[gnu::vector_size(16)]] = int32_t;
        using Lanes [[gnu::vector_size(16)]] = float;
        std::array<Lanes, 3> low, high;
    };

    static Bounds segment_bounds(Vec3 a, Vec3 b, float margin) {
        Bounds box{a, a};
        box.include(b);
        return {box.low - Vec3{margin, margin, margin}, box.high + Vec3{margin, margin, margin}};
    }
    static bool overlap(const Bounds& a, const Bounds& b) {
        return a.low.x <= b.high.x && b.low.x <= a.high.x && a.low.y <= b.high.y && b.low.y <= a.high.y &&
               a.low.z <= b.high.z && b.low.z <= a.high.z;
    }
    static float squared_distance(const Bounds& box, Vec3 p) {
        const auto outside = [](float low, float x, float high) { return std::max(std::max(low - x, x - high), 0.0F); };
        return squared_norm({outside(box.low.x, p.x, box.high.x), outside(box.low.y, p.y, box.high.y),
                             outside(box.low.z, p.z, box.high.z)});
    }

    /// The first and last whole periods, along each axis, that bring `extent` around the point onto the walls.
    std::array<std::array<int, 2>, 3> images_of(Vec3 point, const Bounds& extent) const;

    /// A bit for each root whose box overlaps this one.
    uint32_t roots_near(const Bounds& box) const {
        RootBoxes::Bits bits{1, 2, 4, 8}, near{};
        for (const RootBoxes& own : root_boxes_) {
            near |= bits & (own.low[0] <= box.high.x) & (own.low[1] <= box.high.y) & (own.low[2] <= box.high.z) &
                    (own.high[0] >= box.low.x) & (own.high[1] >= box.low.y) & (own.high[2] >= box.low.z);
            bits <<= 4;
        }
        return static_cast<uint32_t>(near[0] | near[1] | near[2] | near[3]) & ((1U << roots_.size()) - 1);
    }

    template <class Visit>
    void each_root(Vec3 point, const Bounds& extent, const Visit& visit) const {
        for (uint32_t near = roots_near({point + extent.low, point + extent.high}); near != 0; near &= near - 1)
            visit(roots_[static_cast<size_t>(std::countr_zero(near))], point);
    }

    /// Calls visit(root, image) for the roots that `extent` around an image of the point overlaps.
    template <class Visit>
    void each_image(Vec3 point, const Bounds& extent, const Visit& visit) const {
        if (period_ == Vec3{}) return each_root(point, extent, visit);
        const Vec3 home = minimum_image(point, period_);
        const auto [xs, ys, zs] = images_of(home, extent);
        for (int z = zs[0]; z <= zs[1]; ++z) {
            for (int y = ys[0]; y <= ys[1]; ++y) {
                for (int x = xs[0]; x <= xs[1]; ++x) {
                    const Vec3 boxes{static_cast<float>(x) * period_.x, static_cast<float>(y) * period_.y,
                                     static_cast<float>(z) * period_.z};
                    each_root(home + boxes, extent, visit);
                }
            }
        }
    }

    /// Depth first, beginning on the side of `point`.
    template <class Enters, class Visit>
    void descend(const Root& root, Vec3 point, const Enters& enters, const Visit& visit) const {
        std::array<uint32_t, 64> stack;
        stack[0] = root.node;
        for (size_t size = 1; size > 0;) {
            const uint32_t index = stack[--size];
            const Node& node = nodes_[index];
            if (!enters(node.box)) continue;
            if (node.second == 0) {
                for (uint32_t k = node.begin; k < node.end; ++k) visit(facets_[k]);
                continue;
            }
            const bool first_is_nearer = dot(point, node.apart) < node.middle;
            stack[size++] = first_is_nearer ? node.second : index + 1;
            stack[size++] = first_is_nearer ? index + 1 : node.second;
        }
    }

    bool is_flat(const Facet& facet) const { return roots_[facet.root].flat && roots_[facet.root].parallel; }
    const PlaneLattice* lattice_of(const Root& root) const {
        return root.lattice < 0 ? nullptr : &lattices_[static_cast<size_t>(root.lattice)];
    }
    const Facet* nearest_in(const Root& root, Vec3 point, float time, float radius) const;

    void add_root(std::span<Facet> facets, bool flat);
    void split(PlaneLattice& lattice, PlaneLattice::Block block, uint32_t first, std::vector<uint32_t>& order);
    void split(std::span<Center> centers, uint32_t begin);
    void fit();
    void fit_roots();

    std::vector<Facet> facets_;
    std::vector<Node> nodes_;
    std::vector<Root> roots_;
    std::vector<RootBoxes> root_boxes_;
    std::vector<PlaneLattice> lattices_;  ///< whose points are facets
    Bounds all_;
    int dimension_ = 3;
    Vec3 period_;
    float tilt_ = 0, greatest_shift_ = 0;
};

}  // namespace mote
