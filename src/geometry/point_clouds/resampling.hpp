#pragma once

#include "geometry/point_clouds/hull.hpp"

namespace mote {

/// Particles of equal volume, spacing³, spread evenly through the hull by Lloyd's algorithm.
std::vector<Vec3> spread_particles(const Hull& hull, float spacing);

/// Moves the rest shape so that its faces pass through the middle of the scan's noise, as far as leaves each
/// tetrahedron most of its volume. Faces that the scan does not show follow their neighbours.
void fit_to_scan(Scene& scene, std::span<const Vec3> scan);

/// The particles that some points of a gripper hold, and where those take them.
class Gripper {
public:
    /// Each point holds its nearest particle, if that is within a spacing, and all within half of one.
    Gripper(std::span<const Vec3> particles, std::span<const Vec3> points, float spacing);

    /// For Scene::prescribed.
    std::vector<uint8_t> flags() const;

    /// The held particles in order, each carried rigidly by the points around it.
    std::vector<Vec3> carry(std::span<const Vec3> points) const;

private:
    struct Held {
        size_t particle;
        Vec3 start;
        std::vector<size_t> points;
    };

    size_t particles_;
    std::vector<Vec3> first_;
    std::vector<Held> held_;
};

}  // namespace mote
