#pragma once

#include "geometry/point_clouds/surface.hpp"

namespace mote {

/// A turn about a centre, then a shift.
struct RigidMove {
    Vec3 center, shift;
    Vec3 turn;  ///< the axis times the angle

    /// Takes this share of the move.
    void apply(std::span<Vec3> points, float share = 1) const;

    /// The move as a velocity over unit time.
    Vec3 rate_at(Vec3 point) const { return shift + cross(turn, point - center); }
};

/// One damped Gauss-Newton step that closes the gaps. It leaves alone what the points do not show, such as the spin
/// of a ball.
RigidMove rigid_step(const Gaps& gaps, std::span<const Vec3> position, float spacing);

/// The rigid motion that best takes `from` to `to`, row by row, applied to `point` (Kabsch, 1976). Points on a line
/// are turned as little as will do.
Vec3 carried(Vec3 point, std::span<const Vec3> from, std::span<const Vec3> to);

/// Velocities for frame 0, from the rigid motion that the first clouds show: along a parabola while the body is clear
/// of the walls. A body that is held, or that hardly moves, starts from rest.
std::vector<Vec3> estimate_velocity(const Scene& scene, std::span<const Vec3> start,
                                    std::span<const std::vector<Vec3>> clouds);

}  // namespace mote
