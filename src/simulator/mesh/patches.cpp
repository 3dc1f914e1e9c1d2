#include "simulator/mesh/patches.hpp"

#include <map>
#include <numbers>

#include "geometry/curve.hpp"

namespace mote {
namespace {

using Adjacency = std::vector<std::vector<uint32_t>>;

/// Breadth first from the handles.
std::vector<float> hops_from_handles(const Scene& scene, const Adjacency& neighbours) {
    std::vector<float> hops(scene.size(), INFINITY);
    std::vector<uint32_t> queue;
    for (uint32_t i = 0; i < scene.size(); ++i) {
        if (scene.is_prescribed(i)) hops[queue.emplace_back(i)] = 0;
    }
    for (size_t next = 0; next < queue.size(); ++next) {
        for (const uint32_t j : neighbours[queue[next]]) {
            if (std::isinf(hops[j])) hops[queue.emplace_back(j)] = hops[queue[next]] + 1;
        }
    }
    return hops;
}

std::vector<Patches::Link> sampled_links(const Patches::Patch& patch, const Adjacency& neighbours,
                                         std::span<const Vec3> rest) {
    constexpr size_t most = 14;
    std::vector<Patches::Link> all, sample;
    for (const uint32_t i : patch.members) {
        for (const uint32_t j : neighbours[i])
            all.push_back({i, j, norm(rest[j] - rest[i]), neighbours[i].size() > 2 ? 0.0F : (j > i ? 1.0F : -1.0F)});
    }
    const size_t count = std::min(all.size(), most);
    sample.reserve(count);
    for (size_t k = 0; k < count; ++k) sample.push_back(all[k * all.size() / count]);
    return sample;
}

}  // namespace

Patches::Patches(const Scene& scene, const ElementMesh& mesh, float size)
    : of(scene.size()), radii(mesh.bodies.size()) {
    constexpr size_t small_body = 64;
    constexpr float handle_reach = 3;
    const std::vector<Vec3>& rest = mesh.surface.rest;
    const std::vector<uint32_t>& body = mesh.surface.body;
    std::vector<Vec3> centers(radii.size());
    std::vector<size_t> counts(radii.size());
    std::vector<float> ranks(scene.size());  // within the body
    for (size_t i = 0; i < scene.size(); ++i) {
        centers[body[i]] += (mesh.mass[i] / mesh.bodies[body[i]].mass) * rest[i];
        ranks[i] = static_cast<float>(counts[body[i]]++);
    }
    std::map<std::array<int64_t, 4>, Patch> cells;
    for (uint32_t i = 0; i < scene.size(); ++i) {
        const Vec3 offset = rest[i] - centers[body[i]];
        radii[body[i]] += mesh.mass[i] / mesh.bodies[body[i]].mass * squared_norm(offset);
        // A lattice's particles must not lie on the sides of cells, where rounding would choose.
        const auto cell = [&](float along) { return static_cast<int64_t>(std::floor(along / size + 0.4873F)); };
        Patch& patch = cells[counts[body[i]] <= small_body
                                 ? std::array<int64_t, 4>{body[i], i}
                                 : std::array<int64_t, 4>{body[i], cell(offset.x), cell(offset.y), cell(offset.z)}];
        patch.members.push_back(i);
        patch.body = body[i];
        patch.mass += mesh.mass[i];
        patch.place += mesh.mass[i] * offset;
    }
    for (float& radius : radii) radius = std::sqrt(std::max(radius, 1.0F));

    const Adjacency neighbours = SurfaceStars(scene.size(), scene.topology.edges, {}).neighbours;
    const std::vector<float> hops = hops_from_handles(scene, neighbours);
    std::vector<uint8_t> in_solid(scene.size());
    for (const auto& tet : scene.topology.tets) {
        for (const uint32_t i : tet) in_solid[i] = 1;
    }
    std::vector<Patch> unordered;
    std::vector<Vec3> places;
    for (auto& [key, patch] : cells) {
        const float share = 1 / static_cast<float>(patch.members.size());
        for (const uint32_t i : patch.members) {
            patch.prescribed += scene.is_prescribed(i) ? share : 0;
            patch.solid += in_solid[i] != 0 ? share : 0;
            patch.sheet += in_solid[i] == 0 && !mesh.surface.stars.far_sides[i].empty() ? share : 0;
            patch.handle_nearness += share * std::exp(-hops[i] / handle_reach);
            const float angle = std::numbers::pi_v<float> * (ranks[i] + 0.5F) / static_cast<float>(counts[patch.body]);
            for (size_t k = 0; k < patch.along_chain.size() && neighbours[i].size() <= 2; ++k)
                patch.along_chain[k] += share * std::cos(static_cast<float>(k + 1) * angle);
        }
        patch.links = sampled_links(patch, neighbours, rest);
        for (const Link& link : patch.links)
            patch.edge_length += std::log(link.length) / static_cast<float>(patch.links.size());
        places.push_back(patch.place = patch.place / (patch.mass * (counts[patch.body] <= small_body ? 2 : size)));
        unordered.push_back(std::move(patch));
    }
    CurveOrder curve;
    curve.sort(places, 0.5F);
    for (const uint32_t k : curve.order()) list.push_back(std::move(unordered[k]));
    std::ranges::stable_sort(list, {}, &Patch::body);
    for (uint32_t k = 0; k < list.size(); ++k) {
        for (const uint32_t i : list[k].members) of[i] = k;
    }
}

}  // namespace mote
