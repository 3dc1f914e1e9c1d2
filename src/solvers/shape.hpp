#pragma once

#include <cstdint>
#include <vector>

#include "core/random.hpp"
#include "core/scene.hpp"
#include "solvers/motion.hpp"

namespace mote {

/// A solid that serves as a body or an obstacle. In 2D a box is a rectangle, a sphere a disc and a plane a line.
struct Solid {
    enum class Kind : uint8_t { box, sphere, cylinder, plane };

    Kind kind = Kind::box;
    int dimension = 3;
    Vec3 center;
    Basis basis;  ///< a cylinder's axis and a plane's normal are its y
    Vec3 half;    ///< half the extent along each axis of the basis; 0 across a plane

    struct Surface {
        float distance;  ///< negative inside
        Vec3 normal;     ///< outward
    };

    /// A plane is a patch with a thickness: beyond its edges, and deeper than `plane_depth`, it is infinitely far.
    Surface nearest(Vec3 point, float plane_depth = INFINITY) const;

    /// The volume of the box around it; an area in 2D.
    double box_volume() const;

    /// Points of a grid of this pitch that lie inside, each moved at random by up to `jitter` half pitches.
    std::vector<Vec3> fill(float pitch, float jitter, Random& random) const;

    /// Samples about `pitch` apart, whose areas add up to the surface's.
    Boundary sample_surface(float pitch) const;
};

struct Obstacle {
    Solid solid;
    float friction = 0.5F;  ///< Coulomb coefficient
    Motion motion{};

    Solid at(double time) const {
        if (!motion.moves()) return solid;
        Solid moved = solid;
        moved.center = motion.carry(solid.center, time);
        moved.basis = motion.turn(solid.basis, time);
        return moved;
    }
};

/// The samples of all obstacles, less those buried in another one.
Boundary sample_obstacles(const std::vector<Obstacle>& obstacles, float pitch, bool with_friction);

}  // namespace mote
