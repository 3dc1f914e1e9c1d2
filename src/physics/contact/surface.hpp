#pragma once

#include "core/scene.hpp"
#include "geometry/proximity.hpp"

namespace mote {

/// The parts of a scene's bodies that can touch: sheets, the faces of solids (their edges in 2D), chains of edges, and
/// the particles of a lattice that has no cells. Lengths are in spacings.
struct ContactSurface {
    ContactSurface() = default;
    explicit ContactSurface(const Scene& scene);

    bool empty() const { return vertices.empty(); }

    /// Whether two edges or fewer lead from one vertex to the other.
    bool is_close(uint32_t a, uint32_t b) const { return std::ranges::binary_search(second_rings[a], b); }

    std::vector<uint32_t> body;  ///< of each particle: its connected part of the topology
    size_t bodies = 0;
    std::vector<Vec3> rest;
    Vec3 period;
    std::vector<uint32_t> vertices;
    std::vector<Edge> edges;
    std::vector<std::array<uint32_t, 3>> faces;
    SurfaceStars stars;
    std::vector<std::vector<uint32_t>> second_rings;  ///< sorted
};

}  // namespace mote
