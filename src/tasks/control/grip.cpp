#include "tasks/control/grip.hpp"

#include <numeric>

#include "tasks/control/body.hpp"

namespace mote {
namespace {

constexpr float patch_share = 0.05F;  // of the body's mass

// Per mass, with time in steps. Under a force held for a step, 1 and 1.5 would stop a free patch in two steps; it is
// stable while damping < 2 and stiffness < 2 damping.
constexpr float stiffness = 0.9F, damping = 1.3F;

constexpr float anchor_speed = 1.5F, longest_stretch = 10;  // in spacings and steps
constexpr float most_weights = 3;                           // the force, over the body's weight
constexpr float offset_rate = 0.05F;                        // in a step

std::vector<float> distances_from(const Scene& scene, const State& state, uint32_t particle) {
    if (!scene.topology.empty()) return distances_along_edges(scene.topology, particle);
    std::vector<float> distances(scene.size());
    std::ranges::transform(state.position, distances.begin(),
                           [&](Vec3 x) { return norm(x - state.position[particle]); });
    return distances;
}

}  // namespace

Grip::Grip(const Scene& scene, const State& state, uint32_t particle)
    : target(state.position[particle]), particle_(particle), anchor_(target) {
    const std::vector<float> distances = distances_from(scene, state, particle);
    std::vector<uint32_t> body(scene.size());
    std::iota(body.begin(), body.end(), 0U);
    std::erase_if(body, [&](uint32_t i) { return std::isinf(distances[i]) || scene.is_prescribed(i); });
    std::ranges::stable_sort(body, {}, [&](uint32_t i) { return distances[i]; });

    float body_mass = 0;
    for (const uint32_t i : body) body_mass += scene.mass[i];
    for (const uint32_t i : body) {
        if (patch_mass_ >= patch_share * body_mass) break;
        patch_.push_back(i);
        patch_mass_ += scene.mass[i];
    }
    most_acceleration_ =
        scene.gravity == Vec3{} ? INFINITY : most_weights * norm(scene.gravity) * body_mass / patch_mass_;
    offset_ = target - mean_over_patch(scene, state.position);
}

Vec3 Grip::mean_over_patch(const Scene& scene, std::span<const Vec3> values) const {
    Vec3 sum;
    for (const uint32_t i : patch_) sum += scene.mass[i] * (values[i] - values[particle_]);
    return values[particle_] + sum / patch_mass_;
}

Vec3 Grip::pull(const Scene& scene, const State& state) {
    const auto dt = static_cast<float>(scene.dt);
    const Vec3 center = mean_over_patch(scene, state.position);
    offset_ += offset_rate * (state.position[particle_] - center - offset_);
    anchor_ += at_most(anchor_speed * scene.spacing, target - anchor_);
    const Vec3 stretch = at_most(longest_stretch * scene.spacing, anchor_ - center - offset_);
    anchor_ = center + offset_ + stretch;

    return at_most(most_acceleration_,
                   stiffness / (dt * dt) * stretch - damping / dt * mean_over_patch(scene, state.velocity));
}

}  // namespace mote
