#include "training/calibration/tracking.hpp"

#include <algorithm>

#include "geometry/point_clouds/points.hpp"
#include "geometry/point_clouds/rigid.hpp"
#include "geometry/point_clouds/warp.hpp"
#include "simulator/step/constraints.hpp"

namespace mote {
namespace {

/// The alpha-beta filter's velocity gain, for a modelled body or loose particles.
constexpr float velocity_gain = 0.3F;

class Tracker {
public:
    Tracker(const Observations& observations, const State& start)
        : observations_(observations),
          scene_(observations.trajectory().scene()),
          dt_(static_cast<float>(scene_.dt)),
          loose_(scene_.topology.empty()),
          pairs_(loose_ ? near_pairs(start.position, scene_.spacing) : scene_.topology.edges),
          ceiling_(quantile_of(pair_densities(start.position, pairs_, scene_.spacing), 0.7)) {
        walls_.build(scene_.boundary, 3 * scene_.spacing, scene_.dimension);
    }

    /// False, with the state as it was, if the stepper fails.
    bool predict(Stepper& stepper, const Forcing& forcing, State& state) const {
        State next = state;
        stepper.advance(forcing, next);
        for (size_t i = 0; i < next.size(); ++i) {
            if (!(norm(next.position[i] - state.position[i]) < 20 * scene_.spacing) || !is_finite(next.velocity[i]))
                return false;
        }
        state = std::move(next);
        return true;
    }

    /// Loose particles keep only their mean velocity: no cloud would stop a stream out of the hidden side.
    void extrapolate(const Forcing& forcing, State& state) const {
        if (loose_) {
            std::ranges::fill(state.velocity, mean_of(state.velocity));
        } else {
            damp_stretching(state);
        }
        for (size_t i = 0; i < state.size(); ++i) {
            state.position[i] += dt_ * state.velocity[i];
            if (!scene_.is_prescribed(i)) continue;
            state.position[i] = forcing.prescribed.position[i];
            state.velocity[i] = forcing.prescribed.velocity[i];
        }
    }

    void correct(size_t frame, const Forcing& forcing, bool modelled, State& state) {
        if (!forcing.boundary.empty()) walls_.build(forcing.boundary, 3 * scene_.spacing, scene_.dimension);
        const std::vector<Vec3> cloud = observations_.cloud(frame), predicted = state.position;
        for (size_t round = 0; round < (modelled ? 1U : 2U); ++round) {
            if (loose_) pairs_ = near_pairs(state.position, scene_.spacing);
            Warp warp(scene_, state.position);
            warp.close_gaps(observations_.surface().match(state.position, cloud));
            warp.keep_distances(pairs_, modelled || loose_ ? 1 : 0.3F);
            if (loose_) warp.keep_density(pairs_, ceiling_, 1);
            warp.leave_walls(walls_, loose_ && !modelled ? 0.25F * scene_.spacing : 0);
            std::ranges::transform(state.position, warp.solve(20), state.position.begin(),
                                   [](Vec3 position, Vec3 move) { return position + move; });
        }
        for (size_t i = 0; i < state.size(); ++i)
            state.velocity[i] += ((modelled || loose_ ? velocity_gain : 1) / dt_) * (state.position[i] - predicted[i]);
    }

private:
    /// Each particle loses half of its separation speed from its neighbours. Rigid motion is unchanged.
    void damp_stretching(State& state) const {
        std::vector<Vec3> drag(state.size());
        std::vector<float> count(state.size(), 1);
        for (const auto [a, b] : pairs_) {
            const Vec3 along = normalized(state.position[b] - state.position[a]);
            const Vec3 separation = dot(state.velocity[b] - state.velocity[a], along) * along;
            drag[a] += separation;
            drag[b] -= separation;
            ++count[a];
            ++count[b];
        }
        for (size_t i = 0; i < state.size(); ++i) state.velocity[i] += drag[i] / count[i];
    }

    const Observations& observations_;
    const Scene& scene_;
    float dt_;
    bool loose_;
    std::vector<Edge> pairs_;
    float ceiling_;
    Walls walls_;
};

/// Coasting leaves backward differences, which lag by half a step. A smoothed central difference does not.
void centre_velocities(const Scene& scene, size_t first, std::vector<State>& states) {
    for (size_t frame = first; frame + 1 < states.size(); ++frame) {
        const size_t reach = std::min({frame, states.size() - 1 - frame, size_t{2}});
        const float far = reach == 2 ? 0.4F : 0;
        for (size_t i = 0; i < scene.size(); ++i) {
            const auto difference = [&](size_t by) {
                return (states[frame + by].position[i] - states[frame - by].position[i]) /
                       static_cast<float>(2 * scene.dt * static_cast<double>(by));
            };
            if (!scene.is_prescribed(i))
                states[frame].velocity[i] = (1 - far) * difference(1) + far * difference(reach);
        }
    }
}

}  // namespace

std::vector<State> track(const Observations& observations, Stepper* stepper) {
    const StoredTrajectory& observed = observations.trajectory();
    std::vector<State> states(observed.frames());
    observed.read(0, states[0]);
    Tracker tracker(observations, states[0]);
    SideKeeper sides(observed.scene());
    Forcing forcing;
    size_t modelled = 0;  // frames
    for (size_t frame = 1; frame < states.size(); ++frame) {
        State& state = states[frame] = states[frame - 1];
        observed.read_forcing(frame - 1, forcing);
        if (stepper != nullptr && modelled + 1 == frame && tracker.predict(*stepper, forcing, state)) {
            ++modelled;
        } else {
            tracker.extrapolate(forcing, state);
        }
        tracker.correct(frame, forcing, modelled == frame, state);
        if (modelled == frame) sides.apply(forcing, states[frame - 1], state);
    }
    centre_velocities(observed.scene(), modelled + 1, states);
    return states;
}

SideKeeper::SideKeeper(const Scene& scene) : scene_(scene), walls_(scene, -0.9F * far_side_depth(0, scene.spacing)) {}

void SideKeeper::apply(const Forcing& forcing, const State& before, State& state) {
    if (!forcing.boundary.empty()) walls_.move(forcing.boundary, static_cast<float>(scene_.dt));
    WallSweep().apply(scene_, walls_, before.position, state, {});
}

void follow_rigidly(const Scene& scene, const Gaps& gaps, State& state) {
    constexpr float position_gain = 0.6F, rate_gain = 0.2F;
    if (!scene.prescribed.empty()) return;
    const RigidMove move = rigid_step(gaps, state.position, scene.spacing);
    for (size_t i = 0; i < state.size(); ++i)
        state.velocity[i] += static_cast<float>(rate_gain / scene.dt) * move.rate_at(state.position[i]);
    move.apply(state.position, position_gain);
}

}  // namespace mote
