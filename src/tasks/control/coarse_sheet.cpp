#include "tasks/control/coarse_sheet.hpp"

#include <ranges>
#include <set>

#include "tasks/control/body.hpp"

namespace mote {
namespace {

constexpr size_t free_nodes = 56;

/// The vertices that are kept, and the way from each of them to every particle.
struct Nodes {
    std::vector<uint32_t> particle;
    std::vector<std::vector<float>> distances;
    std::vector<uint32_t> nearest;  ///< node, for each particle
    std::vector<float> gap;         ///< to that one

    void add(const Topology& topology, uint32_t kept) {
        const std::vector<float>& way = distances.emplace_back(distances_along_edges(topology, kept));
        for (size_t i = 0; i < way.size(); ++i) {
            if (way[i] >= gap[i]) continue;
            gap[i] = way[i];
            nearest[i] = static_cast<uint32_t>(particle.size());
        }
        particle.push_back(kept);
    }
};

/// The prescribed vertices and the corners, then always the furthest from those so far. The rim is favoured, so that
/// the outline stays.
Nodes choose_nodes(const Scene& scene) {
    const Topology& topology = scene.topology;
    std::vector<int> open(scene.size());  // on the rim, a vertex has one more edge than it has faces
    for (const Edge& edge : topology.edges) {
        for (const uint32_t i : edge) ++open[i];
    }
    for (const auto& face : topology.faces) {
        for (const uint32_t i : face) --open[i];
    }
    Nodes nodes{{}, {}, std::vector<uint32_t>(scene.size()), std::vector<float>(scene.size(), INFINITY)};
    for (uint32_t i = 0; i < scene.size(); ++i) {
        if (scene.is_prescribed(i)) nodes.add(topology, i);
    }
    const size_t wanted = nodes.particle.size() + free_nodes;
    for (const uint32_t corner : free_corners(scene)) nodes.add(topology, corner);
    while (true) {
        const auto urge = [&](uint32_t i) { return nodes.gap[i] * (open[i] > 0 ? 1.25F : 1); };
        const uint32_t furthest = std::ranges::max(std::views::iota(0U, static_cast<uint32_t>(scene.size())), {}, urge);
        if (urge(furthest) == 0 || (nodes.particle.size() >= wanted && std::isfinite(urge(furthest)))) return nodes;
        nodes.add(topology, furthest);
    }
}

template <class T>
std::vector<T> rows_of(const std::vector<T>& values, std::span<const uint32_t> rows) {
    std::vector<T> chosen(values.empty() ? 0 : rows.size());
    for (size_t k = 0; k < chosen.size(); ++k) chosen[k] = values[rows[k]];
    return chosen;
}

/// The cells whose corners are nearest to different nodes, as cells of those nodes.
template <size_t Corners>
auto dual_cells(const std::vector<std::array<uint32_t, Corners>>& cells, const Nodes& nodes) {
    std::set<std::array<uint32_t, Corners>> dual;
    for (auto cell : cells) {
        for (uint32_t& corner : cell) corner = nodes.nearest[corner];
        std::ranges::sort(cell);
        if (std::ranges::adjacent_find(cell) == cell.end()) dual.insert(cell);
    }
    return std::vector(dual.begin(), dual.end());
}

class CoarseStepper final : public Stepper {
public:
    CoarseStepper(const Scene& scene, const StepperFactory& steppers) : coarse_(scene) {
        const Nodes nodes = choose_nodes(scene);
        kept_ = nodes.particle;
        share_out(nodes);
        coarse_.mass = gathered(scene.mass);
        coarse_.prescribed = rows_of(scene.prescribed, kept_);
        for (Attribute& attribute : coarse_.attributes) attribute.values = rows_of(attribute.values, kept_);
        const Topology& fine = scene.topology;
        coarse_.topology = {
            rows_of(fine.rest, kept_), dual_cells(fine.edges, nodes), dual_cells(fine.faces, nodes), {}};
        stepper_ = steppers(coarse_);
    }

    void advance(const Forcing& forcing, State& state) override {
        const State before = reduced(state);
        State after = before;
        stepper_->advance({gathered(forcing.force), reduced(forcing.prescribed), forcing.boundary}, after);
        for (const auto [particle, node, weight] : shares_) {
            state.position[particle] += weight * (after.position[node] - before.position[node]);
            state.velocity[particle] += weight * (after.velocity[node] - before.velocity[node]);
        }
    }

private:
    struct Share {
        uint32_t particle, node;
        float weight;
    };

    /// By inverse distance, within a reach. A node belongs to itself alone.
    void share_out(const Nodes& nodes) {
        const float reach = 1.5F * std::ranges::max(nodes.gap);
        for (uint32_t i = 0; i < nodes.gap.size(); ++i) {
            const size_t first = shares_.size();
            float sum = 0;
            for (uint32_t node = 0; node < kept_.size(); ++node) {
                const float distance = nodes.distances[node][i];
                if (nodes.gap[i] == 0 ? distance > 0 : distance >= reach) continue;
                shares_.push_back({i, node, distance == 0 ? 1 : reach / distance - 1});
                sum += shares_.back().weight;
            }
            for (Share& share : std::span(shares_).subspan(first)) share.weight /= sum;
        }
    }

    template <class T>
    std::vector<T> gathered(const std::vector<T>& values) const {
        if (values.empty()) return {};
        std::vector<T> sums(kept_.size());
        for (const auto [particle, node, weight] : shares_) sums[node] += weight * values[particle];
        return sums;
    }

    State reduced(const State& state) const { return {rows_of(state.position, kept_), rows_of(state.velocity, kept_)}; }

    Scene coarse_;
    std::vector<uint32_t> kept_;
    std::vector<Share> shares_;
    std::unique_ptr<Stepper> stepper_;
};

}  // namespace

float coarseness(const Scene& scene) {
    const bool sheet = !scene.topology.faces.empty() && scene.topology.tets.empty();
    return sheet && scene.size() >= 3 * free_nodes ? std::sqrt(static_cast<float>(scene.size()) / free_nodes) : 1;
}

StepperFactory coarsened(StepperFactory steppers) {
    return [steppers = std::move(steppers)](const Scene& scene) -> std::unique_ptr<Stepper> {
        return coarseness(scene) == 1 ? steppers(scene) : std::make_unique<CoarseStepper>(scene, steppers);
    };
}

}  // namespace mote
