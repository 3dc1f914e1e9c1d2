#include "io/import/chain.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/error.hpp"
#include "geometry/point_clouds/points.hpp"

namespace mote {

Topology chain_topology(std::span<const Vec3> markers, const std::string& label) {
    if (markers.size() < 2)
        refuse_input(label, fmt::format("--chain: expected 2 markers or more, found {}", markers.size()),
                     "leave it out");
    Topology chain;
    chain.rest.emplace_back();
    for (uint32_t i = 1; i < markers.size(); ++i) {
        chain.rest.push_back(chain.rest.back() + Vec3{norm(markers[i] - markers[i - 1]), 0, 0});
        if (!(chain.rest_length(chain.edges.emplace_back(Edge{i - 1, i})) > 0)) {
            refuse_input(
                label,
                fmt::format("--chain: expected markers {} and {} apart in frame 0, found them at one place", i - 1, i),
                "remove one of them, or start at a frame that has all, with --skip");
        }
    }
    return chain;
}

void spread_along_chain(const Topology& chain, std::span<float> masses) {
    const float per_length = std::reduce(masses.begin(), masses.end()) / chain.rest.back().x;
    std::ranges::fill(masses, 0);
    for (const Edge edge : chain.edges) {
        for (const uint32_t i : edge) masses[i] += per_length * chain.rest_length(edge) / 2;
    }
}

float median_link(const Topology& chain) {
    std::vector<float> lengths(chain.edges.size());
    std::ranges::transform(chain.edges, lengths.begin(), [&](Edge edge) { return chain.rest_length(edge); });
    return quantile_of(lengths, 0.5);
}

}  // namespace mote
