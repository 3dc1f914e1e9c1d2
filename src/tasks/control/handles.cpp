#include "tasks/control/handles.hpp"

#include "tasks/control/body.hpp"

namespace mote {
namespace {

constexpr float clearance = 0.25F;  // in spacings; the solver rests vertices at that clearance
constexpr int reach_sweeps = 4;

}  // namespace

Handles::Handles(const Trajectory& source, std::vector<uint32_t> particles, float max_speed,
                 std::span<const Vec3> shape)
    : source_(source),
      scene_(source.scene()),
      particles_(std::move(particles)),
      stride_(max_speed * static_cast<float>(scene_.dt)),
      walls_(scene_, clearance * scene_.spacing) {
    scene_.prescribed.resize(scene_.size());
    for (const uint32_t handle : particles_) {
        const std::vector<float> reach = distances_along_edges(scene_.topology, handle);
        for (uint32_t other = 0; other < scene_.size(); ++other) {
            if (!scene_.is_prescribed(other)) continue;
            const float length = std::max(reach[other], shape.empty() ? 0 : norm(shape[other] - shape[handle]));
            tethers_.push_back({handle, other, length, source.scene().is_prescribed(other) ? 1 : 0.5F});
        }
        scene_.prescribed[handle] = 1;
    }
}

std::vector<Vec3> Handles::select(std::span<const Vec3> rows) const {
    std::vector<Vec3> selected(size());
    std::ranges::transform(particles_, selected.begin(), [&](uint32_t i) { return rows[i]; });
    return selected;
}

std::string Handles::follow(const Path& path, Stepper& stepper, State& state, size_t first, size_t last,
                            const OnFrame& on_frame) const {
    const auto forcing_at = [&](size_t step, Forcing& forcing) {
        source_.read_forcing(step, forcing);
        move(state.position, path[step + 1], forcing);
    };
    return run_leg(stepper, scene_, state, first, last, forcing_at, on_frame);
}

/// Projects onto each limit in turn. The speed comes last, so it always holds.
void Handles::move(std::span<const Vec3> from, std::span<const Vec3> wanted, Forcing& forcing) const {
    std::vector<Vec3>&position = forcing.prescribed.position, &velocity = forcing.prescribed.velocity;
    position.resize(scene_.size());
    velocity.resize(scene_.size());
    SweptWalls moved;
    if (scene_.boundary_moves) (moved = walls_).move(forcing.boundary, static_cast<float>(scene_.dt));
    const SweptWalls& walls = scene_.boundary_moves ? moved : walls_;

    const auto limit_speed = [&](uint32_t i) { position[i] = from[i] + at_most(stride_, position[i] - from[i]); };
    for (size_t k = 0; k < size(); ++k) position[particles_[k]] = wanted[k];
    for (int sweep = 0; sweep < reach_sweeps; ++sweep) {
        for (const auto& [handle, other, length, share] : tethers_) {
            const Vec3 apart = position[handle] - position[other], excess = apart - at_most(length, apart);
            position[handle] -= share * excess;
            position[other] += (1 - share) * excess;
        }
        for (const uint32_t i : particles_) {
            limit_speed(i);
            walls.sweep(from[i], position[i], velocity[i]);
            limit_speed(i);
        }
    }
    for (const uint32_t i : particles_) velocity[i] = (position[i] - from[i]) / static_cast<float>(scene_.dt);
}

}  // namespace mote
