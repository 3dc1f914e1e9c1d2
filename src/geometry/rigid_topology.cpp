#include "geometry/rigid_topology.hpp"

#include <algorithm>
#include <numeric>

#include "core/interrupt.hpp"
#include "geometry/cell_list.hpp"
#include "geometry/sampling.hpp"

namespace mote {

Topology rigid_topology(const std::vector<Vec3>& shape) {
    constexpr size_t links = 26;
    Topology topology{shape, {}, {}, {}};
    const float diagonal = norm(bounds_of(shape).size());
    std::vector<uint32_t> pending(diagonal > 0 && std::isfinite(diagonal) ? shape.size() : 0), buffer;
    std::iota(pending.begin(), pending.end(), 0U);
    std::vector<std::pair<float, uint32_t>> others;
    CellList cells;
    // The radius starts well below the usual spacing and doubles, so each particle is searched at about its own
    // density.
    float radius = std::max(0.1F * estimate_spacing(shape, 3), 1e-7F * diagonal);
    const auto join_to_nearest = [&](uint32_t i) {
        others.clear();
        for (const uint32_t j : cells.find(shape[i], buffer)) {
            if (shape[j] != shape[i]) others.emplace_back(squared_norm(shape[j] - shape[i]), j);
        }
        if (others.size() < links && radius <= 1.01F * diagonal) return false;
        const auto nearest = std::span(others).first(std::min(links, others.size()));
        std::ranges::partial_sort(others, others.begin() + std::ssize(nearest));
        for (const auto& [squared, j] : nearest) topology.edges.push_back({std::min(i, j), std::max(i, j)});
        return true;
    };
    while (!pending.empty()) {
        throw_if_interrupted();
        cells.build(shape, radius);
        std::erase_if(pending, join_to_nearest);
        radius *= 2;
    }
    keep_each_once(topology.edges);
    return topology;
}

}  // namespace mote
