#include "design/stride_gradient.hpp"

#include "model/long_step.hpp"

namespace mote {
namespace {

/// The transpose of the blend: adds the derivatives by a frame to those by the two ends of its stride.
void pass_blend(const Blend& blend, const State& by, State& by_start, State& by_end) {
    for (size_t i = 0; i < by.size(); ++i) {
        const auto through = [&](size_t k) {
            return blend.position[k] * by.position[i] + blend.velocity[k] * by.velocity[i];
        };
        by_start.position[i] += through(0);
        by_start.velocity[i] += through(1);
        by_end.position[i] += through(2);
        by_end.velocity[i] += through(3);
    }
}

/// Takes back one frame of the free drift that a change of force within a stride causes. Sets the derivatives by that
/// frame's accelerations, if any are wanted.
void pass_drift(const State& by, float dt, State& by_drift, std::span<Vec3> by_acceleration) {
    for (size_t i = 0; i < by_acceleration.size(); ++i) {
        by_drift.position[i] += by.position[i];
        by_drift.velocity[i] += by.velocity[i];
        by_acceleration[i] = dt * (by_drift.velocity[i] + (dt / 2) * by_drift.position[i]);
        by_drift.velocity[i] += dt * by_drift.position[i];
    }
}

}  // namespace

StrideGradient::StrideGradient(Adjoint& adjoint, const Candidate& candidate, const Goal& goal)
    : adjoint_(adjoint), candidate_(candidate), goal_(goal) {}

void StrideGradient::pass_walls(const State& blended, State& by, Sensitivity& sensitivity) {
    const Scene& scene = candidate_.scene();
    const Scales& scales = candidate_.model().scales;
    const Boundary& boundary = forcing_.boundary.empty() ? scene.boundary : forcing_.boundary;
    walls_.build(boundary, scales.radius, scene.dimension, scene.box.period());
    std::vector<uint32_t> found;
    for (size_t i = 0; i < scene.size(); ++i) {
        Vec3 position = blended.position[i], velocity = blended.velocity[i];
        if (scene.is_prescribed(i)) {
            by.position[i] = by.velocity[i] = {};
        } else if (const auto sample = walls_.project(position, velocity, scales.clearance, found)) {
            const Vec3 normal = boundary.normal[*sample], blocked = dot(by.position[i], normal) * normal;
            by.position[i] -= blocked;
            if (!sensitivity.boundary.empty()) sensitivity.boundary[*sample] += blocked;
        }
    }
}

void StrideGradient::take_back(size_t first, std::span<const State> states, size_t count, Sensitivity& sensitivity,
                               std::span<double> gradient) {
    const Model& model = candidate_.model();
    const size_t size = candidate_.scene().size();
    const auto dt = static_cast<float>(model.domain.dt);
    const State zero{std::vector<Vec3>(size), std::vector<Vec3>(size)}, &start = states.front(), &end = states.back();
    State by = sensitivity.state, by_start = zero, by_end = zero, by_drift = zero, blended = zero;
    std::vector<Vec3> by_changes(sensitivity.acceleration.size());  // of the force, from that of the first frame
    for (size_t taken = count; taken > 0; --taken) {
        const Blend blend(model, taken);
        if (taken < count) goal_.loss(first + taken, states[taken].position, (by = zero).position);
        if (taken < model.spec.stride) {
            for (size_t i = 0; i < size; ++i) blended.position[i] = blend.position_of(start, end, i);
            candidate_.read_forcing(first + taken - 1, forcing_);
            pass_walls(blended, by, sensitivity);
        }
        pass_blend(blend, by, by_start, by_end);
        if (taken == 1) break;
        pass_drift(by, dt, by_drift, sensitivity.acceleration);
        for (size_t i = 0; i < by_changes.size(); ++i) by_changes[i] += sensitivity.acceleration[i];
        candidate_.collect_step(first + taken - 1, sensitivity, gradient);
    }

    candidate_.read_forcing(first, forcing_);
    extend_forcing(model, forcing_, foreseen_);
    sensitivity.state = std::move(by_end);
    adjoint_.step_back(start, foreseen_, sensitivity);
    for (size_t i = 0; i < by_changes.size(); ++i) sensitivity.acceleration[i] -= by_changes[i];
    candidate_.collect_step(first, sensitivity, gradient);
    for (size_t i = 0; i < size; ++i) {
        sensitivity.state.position[i] += by_start.position[i];
        sensitivity.state.velocity[i] += by_start.velocity[i];
    }
    goal_.loss(first, start.position, sensitivity.state.position);
}

}  // namespace mote
