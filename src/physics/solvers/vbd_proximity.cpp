#include "physics/solvers/vbd_proximity.hpp"

namespace mote::vbd {
namespace {

double unit_ratio(double numerator, double denominator) {
    return std::clamp(numerator / (denominator + 1e-60), 0., 1.);
}

/// Ericson (2005), section 5.1.9.
Separation between_edges(Vec3d p, Vec3d p_end, Vec3d q, Vec3d q_end) {
    const Vec3d u = p_end - p, v = q_end - q, w = p - q;
    const double uu = dot(u, u), uv = dot(u, v), vv = dot(v, v), uw = dot(u, w), vw = dot(v, w);
    const double t = unit_ratio(uv * unit_ratio(uv * vw - vv * uw, uu * vv - uv * uv) + vw, vv);
    const double s = unit_ratio(uv * t - uw, uu);
    return {{1 - s, s, t - 1, -t}, w + s * u - t * v};
}

Separation from_triangle(Vec3d point, Vec3d a, Vec3d b, Vec3d c) {
    const Vec3d u = b - a, v = c - a, w = point - a;
    const double uu = dot(u, u), uv = dot(u, v), vv = dot(v, v), uw = dot(u, w), vw = dot(v, w);
    const auto at = [&](double s, double t) { return Separation{{1, s + t - 1, -s, -t}, w - s * u - t * v}; };
    const double area = uu * vv - uv * uv, s = vv * uw - uv * vw, t = uu * vw - uv * uw;
    if (s > 0 && t > 0 && s + t < area) return at(s / area, t / area);
    const double across = unit_ratio(dot(v - u, w - u), squared_norm(v - u));
    return std::ranges::min({at(unit_ratio(uw, uu), 0), at(0, unit_ratio(vw, vv)), at(1 - across, across)}, {},
                            [](const Separation& side) { return squared_norm(side.vector); });
}

/// Orders pairs of vertices by distance, and ties by index.
auto rank(uint32_t i, uint32_t j, Points x) { return std::pair{squared_norm(x[i] - x[j]), Edge{i, j}}; }

}  // namespace

Separation separation_of(const Pair& pair, Points position) {
    const auto [a, b, c, d] = pair.vertex;
    if (pair.edges) return between_edges(position[a], position[b], position[c], position[d]);
    return from_triangle(position[a], position[b], position[c], position[d]);
}

PairFinder::PairFinder(const Scene& scene) : neighbours_(scene.size()), far_sides_(scene.size()) {
    for (const auto& [a, b] : edges_of_cells({{}, {}, scene.topology.faces, {}})) {
        neighbours_[a].push_back(b);
        neighbours_[b].push_back(a);
    }
    for (const auto& face : scene.topology.faces) {
        for (size_t k = 0; k < 3; ++k) far_sides_[face[k]].push_back({face[(k + 1) % 3], face[(k + 2) % 3]});
    }
    for (uint32_t i = 0; i < scene.size(); ++i) {
        if (!neighbours_[i].empty()) surface_.push_back(i);
    }
    points_.resize(surface_.size());
    longest_.resize(surface_.size());
}

void PairFinder::measure(Points position) {
    for (size_t a = 0; a < surface_.size(); ++a) {
        const Vec3d here = position[surface_[a]];
        points_[a] = narrow(here);
        longest_[a] = 0;
        for (const uint32_t j : neighbours_[surface_[a]]) {
            longest_[a] = std::max(longest_[a], squared_norm(position[j] - here));
        }
    }
}

/// The nearest vertices of two edges of lengths a and b at distance d are within sqrt(d^2 + a^2/4 + b^2/4).
std::span<const Pair> PairFinder::find(Points position, double range) {
    pairs_.clear();
    if (surface_.empty()) return pairs_;
    measure(position);
    crowded_.assign(position.size(), false);
    cells_.build(points_, static_cast<float>(std::sqrt(range * range + std::ranges::max(longest_) / 2)));
    for (size_t a = 0; a < surface_.size(); ++a) {
        for (const uint32_t b : cells_.find(points_[a], buffer_)) {
            const uint32_t i = surface_[a], j = surface_[b];
            if (i >= j || std::ranges::find(neighbours_[i], j) != neighbours_[i].end()) continue;
            if (squared_norm(position[i] - position[j]) > range * range + (longest_[a] + longest_[b]) / 4) continue;
            crowded_[i] = crowded_[j] = true;
            pair_around(i, j, position);
        }
    }
    for (const uint32_t i : surface_) {
        for (const uint32_t j : neighbours_[i]) {
            if (i < j && (crowded_[i] || crowded_[j])) pair_around(i, j, position);
        }
    }
    return pairs_;
}

void PairFinder::pair_around(uint32_t i, uint32_t j, Points position) {
    pair_with_faces(i, j, position);
    pair_with_faces(j, i, position);
    pair_edges(i, j, position);
}

void PairFinder::pair_with_faces(uint32_t i, uint32_t j, Points position) {
    const auto nearest = rank(i, j, position);
    for (const auto& [a, b] : far_sides_[j]) {
        if (nearest < rank(i, a, position) && nearest < rank(i, b, position)) pairs_.push_back({{i, j, a, b}, false});
    }
}

void PairFinder::pair_edges(uint32_t i, uint32_t j, Points position) {
    const auto nearest = rank(i, j, position);
    const auto is_further = [&](uint32_t a, uint32_t b) {
        return nearest < rank(std::min(a, b), std::max(a, b), position);
    };
    for (const uint32_t a : neighbours_[i]) {
        if (!is_further(a, j)) continue;
        for (const uint32_t b : neighbours_[j]) {
            if (is_further(i, b) && is_further(a, b)) pairs_.push_back({{i, a, j, b}, true});
        }
    }
}

}  // namespace mote::vbd
