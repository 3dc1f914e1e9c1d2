#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/origin.hpp"
#include "core/vec.hpp"

namespace mote {

using Edge = std::array<uint32_t, 2>;

/// The rest shape and what is joined to what. Empty for sand and fluids.
struct Topology {
    std::vector<Vec3> rest;
    std::vector<Edge> edges;
    std::vector<std::array<uint32_t, 3>> faces;
    std::vector<std::array<uint32_t, 4>> tets;

    bool empty() const { return edges.empty(); }
    float rest_length(Edge edge) const { return norm(rest[edge[1]] - rest[edge[0]]); }
};

/// Positive if the last three corners turn anticlockwise as seen from outside, opposite the first.
inline float signed_volume(std::span<const Vec3> x, const std::array<uint32_t, 4>& tet) {
    return dot(cross(x[tet[1]] - x[tet[0]], x[tet[2]] - x[tet[0]]), x[tet[3]] - x[tet[0]]) / 6;
}

/// A mesh from a file: its vertices, as `rest`, and its faces.
struct PlacedMesh {
    Topology cells;
    WorldPoint origin{};  ///< where the vertices are measured from
};

/// Every edge of the faces and tetrahedra, once.
std::vector<Edge> edges_of_cells(const Topology& topology);

/// Sorts the edges, and drops repeats.
void keep_each_once(std::vector<Edge>& edges);

/// Rows of 2, 3 or 4 particle indices from a file, checked. `place` names the array in messages.
template <size_t Corners>
std::vector<std::array<uint32_t, Corners>> cells_from(std::span<const double> values, size_t particles,
                                                      const std::string& place);

/// Throws for an edge whose ends coincide at rest.
void require_rest_lengths(const Topology& topology, const std::string& place);

}  // namespace mote
