#include "core/scene.hpp"

#include <algorithm>

namespace mote {

const Attribute* find_attribute(const std::vector<Attribute>& attributes, std::string_view name) {
    const auto found = std::ranges::find(attributes, name, &Attribute::name);
    return found == attributes.end() ? nullptr : &*found;
}

std::vector<Edge> edges_of_cells(const Topology& topology) {
    std::vector<Edge> edges;
    const auto join_corners = [&](const auto& cell) {
        for (const uint32_t a : cell) {
            for (const uint32_t b : cell) {
                if (a < b) edges.push_back({a, b});
            }
        }
    };
    std::ranges::for_each(topology.faces, join_corners);
    std::ranges::for_each(topology.tets, join_corners);
    std::ranges::sort(edges);
    edges.erase(std::ranges::unique(edges).begin(), edges.end());
    return edges;
}

void predict(const Scene& scene, const Forcing& forcing, State& state) {
    const auto dt = static_cast<float>(scene.dt);
    for (size_t i = 0; i < state.size(); ++i) {
        if (scene.is_prescribed(i)) {
            state.position[i] = forcing.prescribed.position[i];
            state.velocity[i] = forcing.prescribed.velocity[i];
            continue;
        }
        const Vec3 kick = dt * external_acceleration(scene, forcing, i);
        state.position[i] += dt * (state.velocity[i] + 0.5F * kick);
        state.velocity[i] += kick;
    }
}

}  // namespace mote
