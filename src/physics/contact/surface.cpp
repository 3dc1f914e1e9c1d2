#include "physics/contact/surface.hpp"

#include "core/disjoint_sets.hpp"

namespace mote {
namespace {

/// The sides that only one of the cells has.
template <size_t Corners>
std::vector<std::array<uint32_t, Corners - 1>> outer_sides(const std::vector<std::array<uint32_t, Corners>>& cells) {
    std::vector<std::array<uint32_t, Corners - 1>> all, outer;
    for (std::array<uint32_t, Corners> cell : cells) {
        std::ranges::sort(cell);
        for (size_t left_out = 0; left_out < Corners; ++left_out) {
            auto& side = all.emplace_back();
            for (size_t k = 0; k + 1 < Corners; ++k) side[k] = cell[k < left_out ? k : k + 1];
        }
    }
    std::ranges::sort(all);
    for (size_t k = 0; k < all.size(); ++k) {
        if ((k == 0 || all[k] != all[k - 1]) && (k + 1 == all.size() || all[k] != all[k + 1])) outer.push_back(all[k]);
    }
    return outer;
}

/// A solid's faces may be given without its tetrahedra's, or not at all.
std::vector<std::array<uint32_t, 3>> exposed_faces(const Topology& topology, std::span<const uint8_t> in_solid) {
    const auto is_solid = [&](uint32_t i) { return in_solid[i] != 0; };
    std::vector<std::array<uint32_t, 3>> faces = outer_sides(topology.tets);
    for (const auto& face : topology.faces) {
        if (!std::ranges::all_of(face, is_solid)) faces.push_back(face);
    }
    return faces;
}

}  // namespace

ContactSurface::ContactSurface(const Scene& scene) : body(scene.size()), period(scene.box.period() / scene.spacing) {
    const Topology& topology = scene.topology;
    for (const Vec3& position : topology.rest) rest.push_back(position / scene.spacing);
    bodies = label_connected(topology.edges, body);
    std::vector<uint8_t> in_cell(scene.size());
    std::vector<uint32_t> degree(scene.size());
    for (const auto& tet : topology.tets) {
        for (const uint32_t i : tet) in_cell[i] = 1;
    }
    if (scene.dimension == 3) faces = exposed_faces(topology, in_cell);
    edges = scene.dimension == 3 ? edges_of_cells({{}, {}, faces, {}}) : outer_sides(topology.faces);
    for (const auto& face : topology.faces) {
        for (const uint32_t i : face) in_cell[i] = 1;
    }
    for (const Edge edge : topology.edges) {
        for (const uint32_t i : edge) ++degree[i];
    }
    const auto is_in_chain = [&](uint32_t i) { return in_cell[i] == 0 && degree[i] <= 2; };
    for (const Edge edge : topology.edges) {
        if (std::ranges::any_of(edge, is_in_chain)) edges.push_back(edge);
    }
    stars = SurfaceStars(scene.size(), edges, faces);
    second_rings.resize(scene.size());
    for (uint32_t i = 0; i < scene.size(); ++i) {
        if (!stars.neighbours[i].empty() || (in_cell[i] == 0 && degree[i] > 0 && bodies > 1)) vertices.push_back(i);
        std::vector<uint32_t>& ring = second_rings[i] = stars.neighbours[i];
        for (const uint32_t j : stars.neighbours[i])
            ring.insert(ring.end(), stars.neighbours[j].begin(), stars.neighbours[j].end());
        std::ranges::sort(ring);
        ring.erase(std::ranges::unique(ring).begin(), ring.end());
    }
}

}  // namespace mote
