#pragma once

#include <span>
#include <vector>

#include "core/scene.hpp"

namespace mote {

/// Where a body should end: a place for each of some particles, or a cloud of points that stand for no particle.
class GoalShape {
public:
    /// Particle `particles[k]` should be at `points[k]`. With no particles, the points are a cloud.
    GoalShape(std::vector<uint32_t> particles, std::vector<Vec3> points);

    /// The points are the particles in order if they are as many, and as far apart along the edges, roughly.
    static GoalShape of_shape(const Scene& scene, std::vector<Vec3> points);

    bool ordered() const { return !particles_.empty(); }
    size_t size() const { return points_.size(); }

    /// The mean distance of the particles from their places, or the Chamfer distance from a cloud.
    double distance(std::span<const Vec3> position) const;

    struct Pair {
        uint32_t particle;
        Vec3 point;
        float weight;  ///< they add up to 1
    };

    /// The terms of that distance.
    std::vector<Pair> pairs(std::span<const Vec3> position) const;

    /// A place for every particle. On a cloud it is a guess; one without a place moves as the others do on average.
    std::vector<Vec3> places(const Scene& scene, std::span<const Vec3> position) const;

private:
    std::vector<uint32_t> particles_;
    std::vector<Vec3> points_;
};

}  // namespace mote
