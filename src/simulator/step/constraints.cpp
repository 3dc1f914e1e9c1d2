#include "simulator/step/constraints.hpp"

#include "core/parallel.hpp"
#include "physics/contact/untangle.hpp"
#include "simulator/step/strides.hpp"

namespace mote {

void WallSweep::apply(const Scene& scene, const SweptWalls& walls, std::span<const Vec3> from, State& state,
                      std::span<const uint8_t> clear, WallPushes* pushes, const std::function<bool(size_t)>& is_clear) {
    constexpr size_t tile_size = 256;
    tiles_.assign((state.size() + tile_size - 1) / tile_size, {});
    if (pushes != nullptr) pushes->assign(state.size(), {});
    parallel_tiles(state.size(), tile_size, [&](size_t begin, size_t count, size_t) {
        Tile& tile = tiles_[begin / tile_size];
        for (size_t i = begin; i < begin + count; ++i) {
            if (scene.is_prescribed(i) || (!clear.empty() && clear[i] != 0)) continue;
            Vec3 position = state.position[i], velocity = state.velocity[i];
            const auto stop = walls.sweep(from[i], position, velocity, pushes != nullptr ? &(*pushes)[i] : nullptr);
            if (!stop) continue;
            if (is_clear && is_clear(i)) {
                if (pushes != nullptr) (*pushes)[i].clear();
                continue;
            }
            ++tile.count;
            tile.load += {scene.mass[i] * (velocity - state.velocity[i]), scene.mass[i] * stop->work};
            state.position[i] = position;
            state.velocity[i] = velocity;
        }
    });
    load_ = {};
    for (const Tile& tile : tiles_) {
        load_ += tile.load;
        count_ += tile.count;
    }
}

MaterialConstraints::MaterialConstraints(const Scene& scene, bool project) : project_(project), density_(scene) {}

void MaterialConstraints::apply(const StepGeometry& step, State& state, bool corrected, std::span<const Vec3> between,
                                WallPushes* pushes) {
    load_ = step.springs().load();
    if (step.geometry().model().stages.incompressible) relieve_crowding(step, state);
    if (corrected) balance(step, state, between);
    const ContactSurface& surface = step.geometry().surface();
    const bool springs = step.geometry().has_springs(), meets = !surface.empty() && (corrected || !springs);
    if (meets)
        contact_.apply(step.scene(), surface, (springs ? step.predicted() : step.start()).position, state,
                       pushes != nullptr);
    bound(step, state, corrected, pushes);
    if (!(meets && contact_.strained()) && !step.springs().body_contacts().strained()) return;
    untangle(step.scene(), surface, step.start().position, state, [&](State& own) {
        if (project_) sweep(step, own, nullptr);
    });
}

void MaterialConstraints::apply_pooled(const StepMotion& step, State& state, bool corrected, WallPushes* pushes) {
    load_ = {};
    if (corrected) balance(step, state, {});
    bound(step, state, corrected, pushes);
}

void MaterialConstraints::balance(const StepMotion& step, State& state, std::span<const Vec3> between) {
    conservation_.balance(step, state);
    before_ = step.predicted().velocity;
    book_supports(step, state, between);
}

void MaterialConstraints::bound(const StepMotion& step, State& state, bool corrected, WallPushes* pushes) {
    if (project_) sweep(step, state, pushes);
    if (corrected) {
        before_ = state.velocity;
        conservation_.limit_energy(step, state);
        book_supports(step, state, {});
    }
}

/// Whatever changed a supported particle's velocity, other than its neighbours, came from its support.
void MaterialConstraints::book_supports(const StepMotion& step, const State& state, std::span<const Vec3> between) {
    const Scene& scene = step.scene();
    for (size_t i = 0; i < state.size(); ++i) {
        if (!step.bodies().of(i).supported || scene.is_prescribed(i)) continue;
        const Vec3 impulse = scene.mass[i] * (state.velocity[i] - before_[i] - (between.empty() ? Vec3{} : between[i]));
        load_ += {impulse, dot(impulse, step.bodies().rest_velocity(i))};
    }
}

/// The frames of a stride follow a curve, which may pass around an edge that the straight line cuts.
void MaterialConstraints::sweep(const StepMotion& step, State& state, WallPushes* pushes) {
    const auto curve_is_clear = [&step, &state](size_t i) {
        if (step.model().spec.pooled() && step.bodies().wall(i)) return false;  // its curve ends on that wall
        const auto stride = static_cast<float>(step.frames());
        Vec3 to = state.position[i];
        for (size_t taken = step.frames(); taken-- > 0;) {
            const Vec3 from =
                HermiteWeights(step.duration(), static_cast<float>(taken) / stride).position_of(step.start(), state, i);
            const auto begin = static_cast<float>(taken);
            if (step.swept_walls().blocks(from, to, begin / stride, (begin + 1) / stride)) return false;
            to = from;
        }
        return true;
    };
    sweep_.apply(step.scene(), step.swept_walls(), step.start().position, state, {}, pushes,
                 step.frames() > 1 ? curve_is_clear : std::function<bool(size_t)>());
    load_ += sweep_.load();
}

/// One Jacobi iteration of position-based fluids (Macklin and Müller, 2013) separates particles above the density
/// ceiling. Without it, small volume losses accumulate over hundreds of steps. Velocities are unchanged.
void MaterialConstraints::relieve_crowding(const StepGeometry& step, State& state) {
    constexpr float relaxation = 0.5F, softening = 0.05F;
    const Scene& scene = step.scene();
    const float ceiling = step.geometry().model().scales.density_ceiling;
    density_.measure(state, step.walls(), step.behind());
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
