#include "physics/solvers/script.hpp"

namespace mote {

ScriptedStart::ScriptedStart(std::string label, Scene scene, State state, Script script)
    : label_(std::move(label)), scene_(std::move(scene)), state_(std::move(state)), script_(std::move(script)) {
    scene_.boundary_moves = !script_.walls.empty();
    for (const Handle& handle : script_.handles) {
        scene_.prescribed.resize(scene_.size());
        for (const uint32_t i : handle.members) {
            scene_.prescribed[i] = 1;
            state_.velocity[i] = handle.motion.velocity_at(state_.position[i], 0);
        }
    }
}

void ScriptedStart::prescribe(double time, State& state) const {
    state = state_;
    for (const auto& [members, motion] : script_.handles) {
        for (const uint32_t i : members) {
            state.position[i] = motion.moves() ? motion.carry(state_.position[i], time) : state_.position[i];
            state.velocity[i] = motion.velocity_at(state.position[i], time);
        }
    }
}

void ScriptedStart::read_forcing(size_t step, Forcing& forcing) const {
    const double begin = static_cast<double>(step) * scene_.dt, end = begin + scene_.dt;
    if (!script_.handles.empty()) prescribe(end, forcing.prescribed);

    if (!script_.pushes.empty()) forcing.force.assign(scene_.size(), {});
    for (const auto& [members, acceleration, schedule] : script_.pushes) {
        const auto strength = static_cast<float>((schedule.integral(end) - schedule.integral(begin)) / scene_.dt);
        for (const uint32_t i : members) forcing.force[i] += (strength * scene_.mass[i]) * acceleration;
    }

    if (script_.walls.empty()) return;
    const Boundary& first = scene_.boundary;
    Boundary& boundary = forcing.boundary = first;
    boundary.velocity.assign(first.size(), {});
    boundary.turning.assign(first.size(), {});
    for (const auto& [members, motion] : script_.walls) {
        const Basis turned = motion.turn({}, end), before = motion.turn({}, begin);
        for (const uint32_t i : members) {
            boundary.position[i] = motion.carry(first.position[i], end);
            boundary.normal[i] = turned.to_world(first.normal[i]);
            boundary.turning[i] =
                (boundary.normal[i] - before.to_world(first.normal[i])) / static_cast<float>(scene_.dt);
            boundary.velocity[i] =
                (boundary.position[i] - motion.carry(first.position[i], begin)) / static_cast<float>(scene_.dt);
        }
    }
}

}  // namespace mote
