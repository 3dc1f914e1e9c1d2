#include "physics/contact/untangle.hpp"

#include <numeric>

#include "core/disjoint_sets.hpp"
#include "geometry/periodic_search.hpp"

namespace mote {
namespace {

using Crossing = std::array<uint32_t, 5>;  // an edge and a face

/// With a little to spare, so that rounding hides none. The corners are measured from the edge's first end.
bool pierces(Vec3 edge, Vec3 a, Vec3 b, Vec3 c) {
    constexpr float spare = 1e-3F;
    const Vec3 normal = cross(b - a, c - a);
    const float rise = dot(edge, normal);
    if (std::abs(rise) < 1e-6F) return false;
    const auto inside = [&](float share) { return share / rise > -spare; };
    return inside(dot(a, normal)) && inside(rise - dot(a, normal)) && inside(dot(edge, cross(a, b))) &&
           inside(dot(edge, cross(b, c))) && inside(dot(edge, cross(c, a)));
}

std::vector<Crossing> find_crossings(const Scene& scene, const ContactSurface& surface, std::span<const Vec3> x) {
    float longest = 0;
    for (const auto& [a, b] : surface.edges) longest = std::max(longest, norm(x[a] - x[b]));
    std::vector<Vec3> centers;
    centers.reserve(surface.faces.size());
    for (const auto& [a, b, c] : surface.faces) centers.push_back((x[a] + x[b] + x[c]) / 3);
    PeriodicSearch search;
    search.build(centers, 7 * longest / 6, scene.box.period());
    std::vector<Crossing> crossings;
    std::vector<uint32_t> found;
    for (const auto& [p, q] : surface.edges) {
        const Vec3 middle = (x[p] + x[q]) / 2;
        for (const uint32_t k : search.find(middle, found)) {
            const auto& [a, b, c] = surface.faces[k];
            if (a == p || b == p || c == p || a == q || b == q || c == q) continue;
            const Vec3 shift = search.position(k, middle) - centers[k];
            const auto local = [&](uint32_t i) { return (x[i] - x[p] + shift) / scene.spacing; };
            if (pierces((x[q] - x[p]) / scene.spacing, local(a), local(b), local(c)))
                crossings.push_back({p, q, a, b, c});
        }
    }
    return crossings;
}

struct Zone {
    Vec3 shift, velocity;
    float weight = 0;
    size_t size = 0;
};

}  // namespace

void untangle(const Scene& scene, const ContactSurface& surface, std::span<const Vec3> start, State& state,
              const std::function<void(State&)>& keep_out) {
    constexpr size_t moving_rounds = 12, most_rounds = 60;  // walls may refuse any motion but none
    constexpr float handle_weight = 1e4F;
    if (surface.faces.empty() || !std::ranges::all_of(state.position, is_finite)) return;
    std::vector<Crossing> crossings = find_crossings(scene, surface, state.position);
    if (crossings.empty()) return;
    std::vector<uint8_t> was_crossed(scene.size());
    for (const Crossing& crossing : find_crossings(scene, surface, start)) {
        for (const uint32_t i : crossing) was_crossed[i] = 1;
    }
    const auto is_old = [&](const Crossing& crossing) {
        return std::ranges::any_of(crossing, [&](uint32_t i) { return was_crossed[i] != 0; });
    };
    std::vector<uint32_t> parents(scene.size());
    std::iota(parents.begin(), parents.end(), 0);
    const DisjointSets sets{parents};
    const State given = state;
    for (size_t round = 0; round < most_rounds; ++round) {
        std::erase_if(crossings, is_old);
        if (crossings.empty()) return;
        for (const Crossing& crossing : crossings) {
            for (const uint32_t i : crossing) sets.unite(crossing[0], i);
        }
        std::vector<Zone> zones(scene.size());
        for (uint32_t i = 0; i < scene.size(); ++i) {
            Zone& zone = zones[sets.find(i)];
            const float weight = scene.mass[i] * (scene.is_prescribed(i) ? handle_weight : 1);
            zone = {zone.shift + weight * (given.position[i] - start[i]), zone.velocity + weight * given.velocity[i],
                    zone.weight + weight, zone.size + 1};
        }
        for (uint32_t i = 0; i < scene.size(); ++i) {
            const Zone& zone = zones[sets.find(i)];
            if (zone.size == 1 || scene.is_prescribed(i)) continue;
            state.position[i] = round < moving_rounds ? start[i] + zone.shift / zone.weight : start[i];
            state.velocity[i] = zone.velocity / zone.weight;
        }
        keep_out(state);
        crossings = find_crossings(scene, surface, state.position);
    }
}

}  // namespace mote
