#pragma once

#include <algorithm>
#include <utility>

#include "core/topology.hpp"
#include "kernels/tape.hpp"

// The nearest points of the parts of a surface mesh, for vectors of doubles, floats or traced numbers.
namespace mote {

/// A vertex and a triangle, or two edges.
struct SurfacePair {
    std::array<uint32_t, 4> vertex;
    bool edges;
};

/// The shortest vector from the second part of a pair to the first, as a weighted sum of its four vertices.
template <class Vector>
struct Separation {
    using Real = decltype(Vector::x);

    std::array<Real, 4> weight;
    Vector vector;
};

template <class Real>
Real unit_ratio(Real numerator, Real denominator) {
    if (!(value_of(numerator) > 0 && value_of(denominator) > 0)) return Real(value_of(numerator) > 0 ? 1 : 0);
    return value_of(numerator) < value_of(denominator) ? numerator / denominator : Real(1);
}

/// Ericson (2005), section 5.1.9.
template <class Vector, class Real = Separation<Vector>::Real>
Separation<Vector> between_edges(const std::array<Vector, 4>& x) {
    const Vector u = x[1] - x[0], v = x[3] - x[2], w = x[0] - x[2];
    const Real uu = dot(u, u), uv = dot(u, v), vv = dot(v, v), uw = dot(u, w), vw = dot(v, w), one(1);
    const Real t = unit_ratio(uv * unit_ratio(uv * vw - vv * uw, uu * vv - uv * uv) + vw, vv);
    const Real s = unit_ratio(uv * t - uw, uu);
    return {{one - s, s, t - one, -t}, w + s * u - t * v};
}

template <class Vector, class Real = Separation<Vector>::Real>
Separation<Vector> from_triangle(const std::array<Vector, 4>& x) {
    const Vector u = x[2] - x[1], v = x[3] - x[1], w = x[0] - x[1];
    const Real uu = dot(u, u), uv = dot(u, v), vv = dot(v, v), uw = dot(u, w), vw = dot(v, w), one(1), zero(0);
    const auto at = [&](Real s, Real t) { return Separation<Vector>{{one, s + t - one, -s, -t}, w - s * u - t * v}; };
    const Real area = uu * vv - uv * uv, s = vv * uw - uv * vw, t = uu * vw - uv * uw;
    if (value_of(s) > 0 && value_of(t) > 0 && value_of(s + t) < value_of(area)) return at(s / area, t / area);
    const Real across = unit_ratio(dot(v - u, w - u), dot(v - u, v - u));
    return std::ranges::min({at(unit_ratio(uw, uu), zero), at(zero, unit_ratio(vw, vv)), at(one - across, across)}, {},
                            [](const Separation<Vector>& side) { return value_of(dot(side.vector, side.vector)); });
}

template <class Vector>
Separation<Vector> separation_of(bool edges, const std::array<Vector, 4>& x) {
    return edges ? between_edges(x) : from_triangle(x);
}

/// The edges and faces around each vertex of a surface.
struct SurfaceStars {
    SurfaceStars() = default;
    SurfaceStars(size_t vertices, std::span<const Edge> edges, std::span<const std::array<uint32_t, 3>> faces)
        : neighbours(vertices), far_sides(vertices) {
        for (const auto& [a, b] : edges) {
            neighbours[a].push_back(b);
            neighbours[b].push_back(a);
        }
        for (const auto& face : faces) {
            for (size_t k = 0; k < 3; ++k) far_sides[face[k]].push_back({face[(k + 1) % 3], face[(k + 2) % 3]});
        }
    }

    /// Calls emit(pair) for the pairs whose two nearest vertices are i and j, with i < j. So every pair comes once.
    /// `squared(a, b)` is the squared distance of a vertex at i from one at j.
    template <class Squared, class Emit>
    void pairs_around(uint32_t i, uint32_t j, const Squared& squared, const Emit& emit) const {
        const std::pair nearest{squared(i, j), Edge{i, j}};
        const auto is_further = [&](uint32_t a, uint32_t b) {
            const auto own = squared(a, b);
            return nearest.first < own ||
                   (nearest.first == own && nearest.second < Edge{std::min(a, b), std::max(a, b)});
        };
        for (const auto& [a, b] : far_sides[j]) {
            if (is_further(i, a) && is_further(i, b)) emit(SurfacePair{{i, j, a, b}, false});
        }
        for (const auto& [a, b] : far_sides[i]) {
            if (is_further(a, j) && is_further(b, j)) emit(SurfacePair{{j, i, a, b}, false});
        }
        for (const uint32_t b : neighbours[j]) {
            if (!is_further(i, b)) continue;
            for (const uint32_t a : neighbours[i]) {
                if (is_further(a, j) && is_further(a, b)) emit(SurfacePair{{i, a, j, b}, true});
            }
        }
    }

    std::vector<std::vector<uint32_t>> neighbours;
    std::vector<std::vector<Edge>> far_sides;  ///< of the faces around a vertex
};

}  // namespace mote
