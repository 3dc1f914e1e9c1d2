#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/scene.hpp"

// Where a body can be taken hold of.
namespace mote {

/// The shortest way at rest along the edges, from one particle to each. It is infinite to other bodies.
std::vector<float> distances_along_edges(const Topology& topology, uint32_t from);

/// The free vertices at which the faces span less than 135 degrees at rest.
std::vector<uint32_t> free_corners(const Scene& scene);

/// The free particle that a ray meets first, within `radius` of it. `direction` has unit length.
std::optional<uint32_t> pick(const Scene& scene, std::span<const Vec3> position, Vec3 origin, Vec3 direction,
                             float radius);

/// Throws unless the scene has this particle.
uint32_t require_particle(const Scene& scene, uint64_t particle);

/// Throws also if it is prescribed.
uint32_t require_free_particle(const Scene& scene, uint64_t particle);

/// The vector, cut to this length if it is longer.
inline Vec3 at_most(float length, Vec3 vector) {
    const float found = std::hypot(vector.x, vector.y, vector.z);
    return found > length ? length / found * vector : vector;
}

}  // namespace mote
