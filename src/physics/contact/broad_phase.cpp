#include "physics/contact/broad_phase.hpp"

namespace mote {

void BroadPhase::pair_up(const ContactSurface& surface, uint32_t i, uint32_t j, Vec3 shift,
                         std::vector<NearPair>& pairs) const {
    const Quad moved = quad_of(shift);
    const auto squared = [&](uint32_t a, uint32_t b) {
        const Quad offset = middle_[a] + moved - middle_[b];
        return dot(offset, offset);
    };
    surface.stars.pairs_around(i, j, squared, [&](const SurfacePair& parts) {
        pairs.push_back({parts, parts.vertex[0] == i ? shift : -shift});
    });
    // A lone point has no edges, so it meets a point or a chain as one of no length.
    for (const auto& [point, other, sign] : {std::tuple(i, j, 1.0F), {j, i, -1.0F}}) {
        if (!surface.stars.neighbours[point].empty() || !surface.stars.far_sides[other].empty()) continue;
        const auto& ends = surface.stars.neighbours[other];
        if (ends.empty() && point == i) pairs.push_back({{{i, i, j, j}, true}, shift});
        for (const uint32_t end : ends) pairs.push_back({{{point, point, other, end}, true}, sign * shift});
    }
}

/// The nearest vertices of two edges of lengths a and b at distance d are within sqrt(d² + a²/4 + b²/4).
void BroadPhase::find(const ContactSurface& surface, std::span<const Quad> x, std::span<const Quad> v, float horizon,
                      float range, std::vector<NearPair>& pairs) {
    constexpr float fold = 0.4F;  // of the squared rest distance: vertices that are further apart lie on a smooth part
    const float half = horizon / 2;
    middle_.resize(x.size());
    longest_.assign(x.size(), 0);
    folded_.assign(x.size(), 0);
    points_.resize(surface.vertices.size());
    QuadBounds speeds;
    for (size_t a = 0; a < points_.size(); ++a) {
        const uint32_t i = surface.vertices[a];
        points_[a] = vec_of(middle_[i] = x[i] + half * v[i]);
        speeds.include(v[i]);
        if (surface.stars.neighbours[i].empty()) longest_[i] = 4 * point_thickness;
    }
    for (const auto& [a, b] : surface.edges) {
        const float squared = dot(middle_[a] - middle_[b], middle_[a] - middle_[b]);
        longest_[a] = std::max(longest_[a], squared);
        longest_[b] = std::max(longest_[b], squared);
    }
    const float widest = range + half * speeds.diagonal();
    search_.build(points_, std::sqrt(widest * widest + std::ranges::max(longest_) / 2), surface.period, 1);
    const bool repeats = surface.period != Vec3{};
    bool any_fold = false;
    for (size_t a = 0; a < points_.size(); ++a) {
        const uint32_t i = surface.vertices[a];
        for (const uint32_t b : search_.find(points_[a], found_)) {
            if (b <= a) continue;
            const uint32_t j = surface.vertices[b];
            const Vec3 shift = repeats ? whole_periods(points_[b] - points_[a], surface.period) : Vec3{};
            const float squared = squared_norm(points_[a] + shift - points_[b]);
            const bool joined = surface.body[i] == surface.body[j] && shift == Vec3{};
            const float rest = squared_norm(surface.rest[i] - surface.rest[j]);
            // A body that has kept its size between two vertices cannot have closed the gap there.
            if (joined && squared > fold * rest && (rest > 9 * range * range || surface.is_close(i, j))) continue;
            const float reach = range + half * std::sqrt(dot(v[i] - v[j], v[i] - v[j]));
            if (squared > reach * reach + (longest_[i] + longest_[j]) / 4) continue;
            const auto& around = surface.stars.neighbours[i];
            if (joined && (around.empty() || std::ranges::count(around, j) > 0)) continue;
            if (joined && surface.is_close(i, j)) {
                folded_[i] = folded_[j] = 1;
                any_fold = true;
            }
            pair_up(surface, i, j, shift, pairs);
        }
    }
    for (size_t k = 0; any_fold && k < surface.edges.size(); ++k) {
        const auto [i, j] = std::minmax(surface.edges[k][0], surface.edges[k][1]);
        if (folded_[i] != 0 || folded_[j] != 0) pair_up(surface, i, j, {}, pairs);
    }
}

}  // namespace mote
