#pragma once

#include "core/box.hpp"

namespace mote {

inline constexpr double angstroms = 10;  // in a nanometre

/// Periodic along each edge that has a length; no box if one is not finite.
inline Box box_of_edges(const std::array<Vec3, 3>& edges) {
    if (!std::ranges::all_of(edges, is_finite)) return {};
    return {edges, {edges[0] != Vec3{}, edges[1] != Vec3{}, edges[2] != Vec3{}}};
}

/// From lengths and angles in degrees, of which some writers leave all at 0.
inline Box box_of_cell(Vec3 lengths, Vec3 angles) {
    return box_of_edges(Box::from_cell(lengths, angles == Vec3{} ? Vec3{90, 90, 90} : angles).edges);
}

inline Box scaled_box(Box box, double factor) {
    for (Vec3& edge : box.edges) edge = static_cast<float>(factor) * edge;
    return box;
}

/// Whether lengths and angles say all: periodic throughout, with a along x and b in the xy plane.
inline bool is_cell(const Box& box) {
    const auto& [a, b, c] = box.edges;
    return box.periodic == std::array{true, true, true} && a.y == 0 && a.z == 0 && b.z == 0 &&
           std::min({a.x, b.y, c.z}) > 0;
}

/// Of alpha, beta and gamma.
inline Vec3 cell_cosines(const Box& box) {
    const Vec3 a = normalized(box.edges[0]), b = normalized(box.edges[1]), c = normalized(box.edges[2]);
    return {dot(b, c), dot(a, c), dot(a, b)};
}

inline bool is_cube(const Box& box, float side) {
    return !box.skewed() && norm(box.period() - Vec3{side, side, side}) < 1e-4F * side;
}

inline constexpr const char* placeholder_cell_note = "the cell is a placeholder, and is taken as no box";

}  // namespace mote
