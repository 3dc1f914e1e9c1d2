#include "evaluation/plausibility.hpp"

#include <algorithm>

#include "core/images.hpp"
#include "core/interrupt.hpp"

namespace mote {

PlausibilityMeter::PlausibilityMeter(const Scene& scene) : scene_(scene), density_(scene), inside_(scene.size()) {}

void PlausibilityMeter::add_contacts(const State& state, const Forcing& forcing) {
    // A particle that passes through a wall must be seen behind it at least once, however fast it goes.
    const float travel = norm(std::ranges::max(state.velocity, {}, squared_norm)) * static_cast<float>(scene_.dt);
    const float needed = std::clamp(travel + scene_.spacing, 3 * scene_.spacing, 30 * scene_.spacing);
    if (needed > reach_ || !forcing.boundary.empty()) {
        reach_ = std::max(reach_, needed);
        walls_.build(forcing.boundary.empty() ? scene_.boundary : forcing.boundary, reach_, scene_.dimension,
                     scene_.box.period());
    }
    for (size_t i = 0; i < state.size(); ++i) {
        const auto gap = scene_.is_prescribed(i) ? std::nullopt : walls_.gap(state.position[i], found_);
        if (!gap) continue;
        sums_.penetration = std::max(sums_.penetration, -static_cast<double>(gap->distance));
        inside_[i] = gap->distance < -scene_.spacing / 2;
    }
}

void PlausibilityMeter::add(const State& state, const Forcing& forcing) {
    double energy = 0;
    for (size_t i = 0; i < state.size(); ++i) energy += 0.5 * scene_.mass[i] * squared_norm(state.velocity[i]);
    sums_.kinetic_energy.push_back(energy);
    add_contacts(state, forcing);
    scene_.topology.empty() ? add_divergence(state) : add_shape(state);
}

void PlausibilityMeter::add_divergence(const State& state) {
    density_.measure(state, walls_);
    double sum = 0;
    for (const DensityField::Point& point : density_.points()) sum += std::abs(point.rate);
    sums_.divergence = sums_.divergence.value_or(0) + sum / scene_.spacing / static_cast<double>(state.size());
}

void PlausibilityMeter::add_shape(const State& state) {
    if (!scene_.topology.tets.empty()) sums_.volume.push_back(0);
    for (const auto& tet : scene_.topology.tets) {  // one that is turned inside out counts against the rest
        sums_.volume.back() +=
            std::copysign(1.0F, signed_volume(scene_.topology.rest, tet)) * signed_volume(state.position, tet);
    }

    std::vector<float> strains;
    strains.reserve(scene_.topology.edges.size());
    for (const Edge edge : scene_.topology.edges) {
        strains.push_back(
            std::abs(norm(state.position[edge[1]] - state.position[edge[0]]) / scene_.topology.rest_length(edge) - 1));
    }
    const auto percentile = strains.begin() + (std::ssize(strains) - 1) * 95 / 100;
    std::ranges::nth_element(strains, percentile);
    sums_.edge_strain = sums_.edge_strain.value_or(0) + *percentile;
}

Plausibility PlausibilityMeter::result() const {
    Plausibility result = sums_;
    result.leaked =
        static_cast<double>(std::count(inside_.begin(), inside_.end(), true)) / static_cast<double>(inside_.size());
    for (std::optional<double>* sum : {&result.edge_strain, &result.divergence}) {
        if (*sum) **sum /= static_cast<double>(result.kinetic_energy.size());
    }
    return result;
}

Plausibility plausibility_of(const Trajectory& truth) {
    PlausibilityMeter meter(truth.scene());
    State state;
    Forcing forcing;
    for (size_t frame = truth.start(); frame < truth.frames(); ++frame) {
        throw_if_interrupted();
        read_whole(truth, frame, state);
        if (frame > 0) truth.read_forcing(frame - 1, forcing);
        meter.add(state, forcing);
    }
    return meter.result();
}

}  // namespace mote
