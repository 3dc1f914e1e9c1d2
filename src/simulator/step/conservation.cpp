#include "simulator/step/conservation.hpp"

#include <Eigen/Cholesky>

namespace mote {
namespace {

void add_weighted(std::array<double, 3>& sum, double weight, Vec3 value) {
    sum[0] += weight * value.x;
    sum[1] += weight * value.y;
    sum[2] += weight * value.z;
}

Vec3 rounded(const std::array<double, 3>& value) {
    return {static_cast<float>(value[0]), static_cast<float>(value[1]), static_cast<float>(value[2])};
}

/// A velocity that is a backward difference lags by half a frame, so under a force the path runs ahead of the
/// predictor. A fitted medium includes that.
float lead_time(const Model& model) {
    const bool lags =
        model.domain.saw_derived_velocity && !model.domain.saw_true_velocity && model.scales.medium.empty();
    return lags ? static_cast<float>(model.domain.dt / 2) : 0;
}

}  // namespace

void Conservation::sum_motion(const StepGeometry& step, const State& state) {
    const Scene& scene = step.geometry().scene();
    const State& predicted = step.predicted();
    const float lead = lead_time(step.geometry().model()) * static_cast<float>(scene.dt);
    sums_.reserve(state.size());
    sums_.assign(step.bodies().all().size(), {});
    for (size_t i = 0; i < state.size(); ++i) {
        if (step.bodies().of(i).supported) continue;
        Sums& sums = sums_[step.bodies().index(i)];
        const double share = scene.mass[i] / step.bodies().of(i).mass;
        add_weighted(sums.center, share, predicted.position[i]);
        add_weighted(sums.shift, share, state.position[i] - predicted.position[i] - lead * step.acceleration(i));
        add_weighted(sums.velocity, share, predicted.velocity[i]);
        add_weighted(sums.kick, share, state.velocity[i] - predicted.velocity[i]);
    }
}

void Conservation::balance(const StepGeometry& step, State& state) {
    if (std::ranges::all_of(step.bodies().all(), &Bodies::Body::supported)) return;
    sum_motion(step, state);
    for (size_t i = 0; i < state.size(); ++i) {
        state.position[i] -= rounded(sums_[step.bodies().index(i)].shift);
        state.velocity[i] -= rounded(sums_[step.bodies().index(i)].kick);
    }
    if (keeps_spin(step.geometry().scene())) remove_torque(step, state);
}

void Conservation::remove_torque(const StepGeometry& step, State& state) {
    const Scene& scene = step.geometry().scene();
    const State& predicted = step.predicted();
    for (size_t i = 0; i < state.size(); ++i) {
        if (step.bodies().of(i).supported) continue;
        Sums& sums = sums_[step.bodies().index(i)];
        const Vec3 center = rounded(sums.center), velocity = rounded(sums.velocity), arm = state.position[i] - center;
        add_weighted(sums.spin, scene.mass[i],
                     cross(arm, state.velocity[i] - velocity) -
                         cross(predicted.position[i] - center, predicted.velocity[i] - velocity));
        for (size_t axis = 0; axis < 3; ++axis)
            add_weighted(sums.inertia[axis], scene.mass[i], squared_norm(arm) * Basis{}.axis[axis] - arm[axis] * arm);
    }
    for (size_t b = 0; b < sums_.size(); ++b) {
        if (step.bodies().all()[b].supported) continue;
        Eigen::Matrix3d inertia = Eigen::Map<Eigen::Matrix3d>(sums_[b].inertia[0].data());
        inertia.diagonal().array() +=
            inertia_softening * (inertia.trace() + step.bodies().all()[b].mass * scene.spacing * scene.spacing);
        Eigen::Map<Eigen::Vector3d> spin(sums_[b].spin.data());
        spin = inertia.llt().solve(spin).eval();
    }
    for (size_t i = 0; i < state.size(); ++i) {
        const Sums& sums = sums_[step.bodies().index(i)];
        state.velocity[i] -= cross(rounded(sums.spin), state.position[i] - rounded(sums.center));
    }
}

/// Energies are taken in the frame of a body's supports, or in its own if it is free, which then keeps its momentum.
void Conservation::limit_energy(const StepGeometry& step, State& state) {
    const Scene& scene = step.geometry().scene();
    const Bodies& bodies = step.bodies();
    const State& predicted = step.predicted();
    sum_motion(step, state);
    const auto frame_of = [&](size_t i, bool corrected) {
        const Sums& sums = sums_[bodies.index(i)];
        if (bodies.of(i).supported) return bodies.of(i).velocity;
        return corrected ? rounded(sums.velocity) + rounded(sums.kick) : rounded(sums.velocity);
    };
    for (size_t i = 0; i < state.size(); ++i) {
        if (scene.is_prescribed(i)) continue;
        Sums& sums = sums_[bodies.index(i)];
        const Vec3 shift = state.position[i] - predicted.position[i] - rounded(sums.shift);
        sums.energy += 0.5 * scene.mass[i] * squared_norm(state.velocity[i] - frame_of(i, true));
        sums.allowed += scene.mass[i] * (0.5 * squared_norm(predicted.velocity[i] - frame_of(i, false)) +
                                         dot(step.acceleration(i), shift));
    }
    damping_.reserve(state.size());
    damping_.resize(sums_.size());
    for (size_t b = 0; b < sums_.size(); ++b) {
        const Bodies::Body& body = bodies.all()[b];
        const double speed = step.geometry().model().scales.release + 2 * body.spread;
        const double allowed = std::max(sums_[b].allowed, 0.5 * body.mass * speed * speed);
        damping_[b] = sums_[b].energy > allowed ? static_cast<float>(std::sqrt(allowed / sums_[b].energy)) : 1;
    }
    for (size_t i = 0; i < state.size(); ++i) {
        const float damping = damping_[bodies.index(i)];
        if (damping < 1 && !scene.is_prescribed(i))
            state.velocity[i] = frame_of(i, true) + damping * (state.velocity[i] - frame_of(i, true));
    }
}

}  // namespace mote
