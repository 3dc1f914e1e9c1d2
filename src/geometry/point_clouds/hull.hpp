#pragma once

#include <optional>
#include <utility>

#include "geometry/walls.hpp"

namespace mote {

/// The body that a scan encloses, though it is noisy, has holes and lacks the side that it lies on. Lines through a
/// point vote: for inside if the scan, or the wall beneath it, closes both of their ends. So it needs no normals.
class Hull {
public:
    /// `pitch` is the distance between the scan's points. A wall within `touch` of them is one that the body lies on.
    Hull(std::span<const Vec3> scan, float pitch, const Walls& walls, float touch, Vec3 gravity);

    bool contains(Vec3 point) const;

    /// The signed distance to the surface, cut off at `reach`, and the outward normal.
    std::pair<float, Vec3> nearest(Vec3 point, float reach) const;

    /// The points inside, of a grid of this pitch.
    std::vector<Vec3> fill(float pitch) const;

    /// Those of the scan that are on the body, and the body's foot on its wall.
    std::vector<Vec3> outline(std::span<const Vec3> scan, float spacing) const;

private:
    /// The least and greatest depth of the scan in each pixel, as seen along the basis's z.
    struct View {
        Basis basis;
        Vec3 corner;
        size_t width = 0, height = 0;
        std::vector<std::pair<float, float>> depths{};
    };
    struct Plane {
        Vec3 point, normal;

        float gap(Vec3 of) const { return dot(of - point, normal); }
    };

    static std::optional<Plane> find_support(std::span<const Vec3> scan, const Walls& walls, float touch, Vec3 gravity);
    View look(std::span<const Vec3> scan, Vec3 direction) const;
    int vote(const View& view, Vec3 point) const;
    int votes(Vec3 point) const;

    Bounds bounds_;
    float pixel_;
    std::optional<Plane> support_;
    std::vector<View> views_;
};

/// The axes of the smallest box around the points, and their bounds along those.
std::pair<Basis, Bounds> smallest_box(std::span<const Vec3> points);

}  // namespace mote
