#pragma once

#include <optional>
#include <vector>

#include "geometry/wall_tree.hpp"

// Continuous collision detection between a particle's path and walls that are known only by oriented samples.
namespace mote {

/// A point further than this behind a wall is on its other side. One less deep has sunk in, and is pushed back.
inline float far_side_depth(float clearance, float spacing) { return 0.2F * spacing - 2 * std::min(clearance, 0.0F); }

/// One of the linear maps that make up a sweep: it moved a vector along `direction`, until that met a plane.
struct WallPush {
    uint32_t sample;
    Vec3 normal, direction;  ///< their dot product is 1
    bool of_velocity;

    /// Takes a gradient back through it, and returns the part that goes to the plane's position.
    Vec3 backward(Vec3& gradient) const {
        const Vec3 blocked = dot(gradient, direction) * normal;
        gradient -= blocked;
        return blocked;
    }
};

/// Takes a particle's gradient back through its sweep. What the walls block goes to their samples, if there are any.
inline void sweep_backward(std::span<const WallPush> pushes, Vec3& position, Vec3& velocity, std::span<Vec3> samples) {
    for (size_t k = pushes.size(); k-- > 0;) {
        const Vec3 blocked = pushes[k].backward(pushes[k].of_velocity ? velocity : position);
        if (!pushes[k].of_velocity && !samples.empty()) samples[pushes[k].sample] += blocked;
    }
}

/// Walls that no path crosses, from either side, however they move. Each is the union of its facets. Around a convex
/// edge a point belongs to the face that has it furthest out, so that no disc forms a ledge.
class SweptWalls {
public:
    SweptWalls() = default;

    /// Particles keep `clearance` from the front of a wall. It is negative if they may sink in.
    SweptWalls(const Scene& scene, float clearance);

    /// For a step of `duration` that ends with the scene's samples at `boundary`. Allocates nothing.
    void move(const Boundary& boundary, float duration) {
        tree_.move(boundary, duration);
        duration_ = duration;
    }

    bool empty() const { return tree_.empty(); }

    /// The distances that particles keep from the front of a wall, which is never exactly 0, and from its back.
    float clearance() const { return clearance_; }
    float back() const { return back_; }
    float far_side() const { return far_side_; }
    const WallTree& tree() const { return tree_; }

    struct Stop {
        Vec3 wall_velocity;  ///< of the last wall that was met
        float work = 0;      ///< by moving walls, for each unit of mass
    };

    /// Takes a particle in a straight line from `from` towards `position`. It slides along each wall that it meets,
    /// without friction or rebound, and loses its velocity into it. Returns nothing if it met none. What was done is
    /// appended to `pushes`, if given.
    std::optional<Stop> sweep(Vec3 from, Vec3& position, Vec3& velocity, std::vector<WallPush>* pushes = nullptr) const;

    struct Gap {
        float distance;  ///< never negative
        Vec3 normal;     ///< towards the particle's side
        uint32_t sample;
    };

    /// The wall that a straight path meets, at a distance of 0; otherwise the nearest to its end, if within `reach`.
    /// Any wall that is within `enough` of the end may stand for either.
    std::optional<Gap> approach(Vec3 from, Vec3 to, float reach, float enough = 0) const;

    /// Whether a straight path meets a wall, between those fractions of the step.
    bool blocks(Vec3 from, Vec3 to, float begin, float end) const;

    /// True only if no path within the convex hull of these offsets from the point meets a wall that stands still.
    bool is_clear(Vec3 point, std::span<const Vec3> offsets) const;

    /// Whether, as the step begins, the nearest wall within `reach` has the point on its far side.
    bool is_behind(Vec3 point, float reach) const;

private:
    struct Path;
    struct Hit;
    class Slide;

    bool slide_on_planes(const Path& path, Vec3& position, Vec3& velocity, std::vector<WallPush>* pushes,
                         std::optional<Stop>& stop) const;
    Path whole_path(Vec3 from, Vec3 to) const;
    std::optional<Hit> first_hit(Path path) const;
    std::optional<Hit> hit_on(const Facet& facet, Vec3 origin, const Path& path, bool rim, bool& is_near) const;
    const Facet* nearest(Vec3 point, float time, float enough, float& distance, Vec3& offset) const;
    bool owns(const Facet& facet, Vec3 offset, float time) const;

    WallTree tree_;
    float spacing_ = 1, clearance_ = 0, far_side_ = 0, back_ = 0, duration_ = 1;
};

}  // namespace mote
