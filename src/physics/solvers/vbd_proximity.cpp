#include "physics/solvers/vbd_proximity.hpp"

namespace mote::vbd {

Separation<Vec3d> separation_of(const Pair& pair, Points position) {
    const auto [a, b, c, d] = pair.vertex;
    return mote::separation_of(pair.edges, std::array{position[a], position[b], position[c], position[d]});
}

PairFinder::PairFinder(const Scene& scene)
    : stars_(scene.size(), edges_of_cells({{}, {}, scene.topology.faces, {}}), scene.topology.faces) {
    for (uint32_t i = 0; i < scene.size(); ++i) {
        if (!stars_.neighbours[i].empty()) surface_.push_back(i);
    }
    points_.resize(surface_.size());
    longest_.resize(surface_.size());
}

void PairFinder::measure(Points position) {
    for (size_t a = 0; a < surface_.size(); ++a) {
        const Vec3d here = position[surface_[a]];
        points_[a] = narrow(here);
        longest_[a] = 0;
        for (const uint32_t j : stars_.neighbours[surface_[a]]) {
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
            if (i >= j || std::ranges::find(stars_.neighbours[i], j) != stars_.neighbours[i].end()) continue;
            if (squared_norm(position[i] - position[j]) > range * range + (longest_[a] + longest_[b]) / 4) continue;
            crowded_[i] = crowded_[j] = true;
            pair_around(i, j, position);
        }
    }
    for (const uint32_t i : surface_) {
        for (const uint32_t j : stars_.neighbours[i]) {
            if (i < j && (crowded_[i] || crowded_[j])) pair_around(i, j, position);
        }
    }
    return pairs_;
}

void PairFinder::pair_around(uint32_t i, uint32_t j, Points position) {
    const auto squared = [&](uint32_t a, uint32_t b) { return squared_norm(position[a] - position[b]); };
    stars_.pairs_around(i, j, squared, [&](const Pair& pair) { pairs_.push_back(pair); });
}

}  // namespace mote::vbd
