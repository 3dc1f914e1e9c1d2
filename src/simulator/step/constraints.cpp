#include "simulator/step/constraints.hpp"

#include "core/parallel.hpp"

namespace mote {

WallProjection::WallProjection(const Scene& scene, float clearance)
    : scene_(scene),
      clearance_(clearance),
      clearings_(scene.size()),
      found_(thread_count(), std::vector<uint32_t>(PeriodicSearch::buffer_size(scene.boundary.size()))) {}

void WallProjection::apply(const Walls& walls, bool is_static, State& state, std::span<WallContact> contacts) {
    const bool use_cache = is_static && !scene_.periodic() && contacts.empty();  // gradients are of single steps
    parallel_tiles(state.size(), 128, [&](size_t begin, size_t count, size_t worker) {
        size_t moved = 0;
        for (size_t i = begin; i < begin + count; ++i) {
            Walls::Clearing* clearing = use_cache ? &clearings_[i] : nullptr;
            if (scene_.is_prescribed(i) || (use_cache && clearing->holds(state.position[i]))) continue;
            const Vec3 before = state.velocity[i];
            const auto sample =
                walls.project(state.position[i], state.velocity[i], clearance_, found_[worker], clearing);
            if (!sample) continue;
            ++moved;
            if (!contacts.empty())
                contacts[i] = {walls.boundary().normal[*sample], *sample, state.velocity[i] != before};
        }
        count_ += moved;
    });
}

MaterialConstraints::MaterialConstraints(const SceneGeometry& geometry, bool project)
    : project_(project), density_(geometry.scene()), projection_(geometry.scene(), geometry.model().scales.clearance) {}

void MaterialConstraints::apply(const StepGeometry& step, State& state, std::span<WallContact> contacts) {
    if (step.geometry().model().stages.incompressible) relieve_crowding(step, state);
    if (project_) projection_.apply(step.walls(), !step.walls_moved(), state, contacts);
}

/// One Jacobi iteration of position-based fluids (Macklin and Müller, 2013) separates particles above the density
/// ceiling. Without it, small volume losses accumulate over hundreds of steps. Velocities are unchanged.
void MaterialConstraints::relieve_crowding(const StepGeometry& step, State& state) {
    constexpr float relaxation = 0.5F, softening = 0.05F;
    const Scene& scene = step.geometry().scene();
    const float ceiling = step.geometry().model().scales.density_ceiling;
    density_.measure(state, step.walls());
    pressure_.resize(state.size());
    for (size_t i = 0; i < state.size(); ++i) {
        const DensityField::Point& point = density_.points()[i];
        pressure_[i] = relaxation * std::max(point.density - ceiling, 0.0F) / (point.stiffness + softening);
    }
    const auto gradient = density_.gradient(pressure_);
    for (size_t i = 0; i < state.size(); ++i) {
        if (!scene.is_prescribed(i)) state.position[i] -= scene.spacing * gradient[i];
    }
}

}  // namespace mote
