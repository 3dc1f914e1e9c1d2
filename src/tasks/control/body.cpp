#include "tasks/control/body.hpp"

#include <fmt/format.h>

#include <numbers>
#include <queue>

#include "core/error.hpp"

namespace mote {

std::vector<float> distances_along_edges(const Topology& topology, uint32_t from) {
    std::vector<std::vector<uint32_t>> around(topology.rest.size());
    for (const auto [a, b] : topology.edges) {
        around[a].push_back(b);
        around[b].push_back(a);
    }
    std::vector<float> distances(around.size(), INFINITY);
    using Visit = std::pair<float, uint32_t>;
    std::priority_queue<Visit, std::vector<Visit>, std::greater<>> front;
    for (front.emplace(0.0F, from); !front.empty();) {
        const auto [distance, particle] = front.top();
        front.pop();
        if (distance >= distances[particle]) continue;
        distances[particle] = distance;
        for (const uint32_t next : around[particle])
            front.emplace(distance + topology.rest_length({particle, next}), next);
    }
    return distances;
}

std::vector<uint32_t> free_corners(const Scene& scene) {
    const std::vector<Vec3>& rest = scene.topology.rest;
    std::vector<float> spanned(scene.size());
    for (const auto& face : scene.topology.faces) {
        for (size_t k = 0; k < 3; ++k) {
            const Vec3 u = rest[face[(k + 1) % 3]] - rest[face[k]], v = rest[face[(k + 2) % 3]] - rest[face[k]];
            spanned[face[k]] += std::atan2(norm(cross(u, v)), dot(u, v));
        }
    }
    std::vector<uint32_t> corners;
    for (uint32_t i = 0; i < scene.size(); ++i) {
        if (spanned[i] > 0 && spanned[i] < 0.75F * std::numbers::pi_v<float> && !scene.is_prescribed(i))
            corners.push_back(i);
    }
    return corners;
}

std::optional<uint32_t> pick(const Scene& scene, std::span<const Vec3> position, Vec3 origin, Vec3 direction,
                             float radius) {
    // A miss counts for more than depth, so that on one surface the particle under the ray wins.
    constexpr float miss_weight = 4;
    std::optional<uint32_t> best;
    float least = INFINITY;
    for (uint32_t i = 0; i < position.size(); ++i) {
        const float depth = dot(position[i] - origin, direction), miss = norm(position[i] - origin - depth * direction);
        if (depth < 0 || miss > radius || scene.is_prescribed(i) || depth + miss_weight * miss >= least) continue;
        least = depth + miss_weight * miss;
        best = i;
    }
    return best;
}

uint32_t require_particle(const Scene& scene, uint64_t particle) {
    if (particle < scene.size()) return static_cast<uint32_t>(particle);
    throw Error(Fault::usage, fmt::format("expected a particle from 0 to {}, found {}", scene.size() - 1, particle),
                "particles count from 0");
}

uint32_t require_free_particle(const Scene& scene, uint64_t particle) {
    if (!scene.is_prescribed(require_particle(scene, particle))) return static_cast<uint32_t>(particle);
    throw Error(Fault::usage, fmt::format("expected a free particle, found {}, which the scene prescribes", particle),
                "choose another, or take the pin or handle out of the scene");
}

}  // namespace mote
