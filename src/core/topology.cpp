#include "core/topology.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"

namespace mote {

void keep_each_once(std::vector<Edge>& edges) {
    std::ranges::sort(edges);
    edges.erase(std::ranges::unique(edges).begin(), edges.end());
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
    keep_each_once(edges);
    return edges;
}

template <size_t Corners>
std::vector<std::array<uint32_t, Corners>> cells_from(std::span<const double> values, size_t particles,
                                                      const std::string& place) {
    std::vector<std::array<uint32_t, Corners>> cells(values.size() / Corners);
    for (size_t i = 0; i < values.size(); ++i) {
        if (!(values[i] >= 0 && values[i] < static_cast<double>(particles)) || values[i] != std::floor(values[i])) {
            throw Error(Fault::input,
                        fmt::format("{}: row {}: expected indices from 0 to {}, found {}", place, i / Corners,
                                    particles - 1, values[i]),
                        "particles are counted from 0");
        }
        cells[i / Corners][i % Corners] = static_cast<uint32_t>(values[i]);
    }
    return cells;
}
template std::vector<std::array<uint32_t, 2>> cells_from<2>(std::span<const double>, size_t, const std::string&);
template std::vector<std::array<uint32_t, 3>> cells_from<3>(std::span<const double>, size_t, const std::string&);
template std::vector<std::array<uint32_t, 4>> cells_from<4>(std::span<const double>, size_t, const std::string&);

void require_rest_lengths(const Topology& topology, const std::string& place) {
    for (const Edge edge : topology.edges) {
        if (topology.rest_length(edge) > 0) continue;
        throw Error(Fault::input,
                    fmt::format("{}: edge {}-{}: expected a rest length above 0, found 0", place, edge[0], edge[1]),
                    "remove the edge, or merge the two particles");
    }
}

}  // namespace mote
