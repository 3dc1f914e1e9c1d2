#include "tasks/control/session.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/error.hpp"
#include "core/images.hpp"
#include "tasks/control/body.hpp"
#include "tasks/control/leg.hpp"

namespace mote {

Session::Session(const Trajectory& source, StepperFactory steppers, Recorder* recorder)
    : source_(source), steppers_(std::move(steppers)), recorder_(recorder), recording_(recorder != nullptr) {
    reset();
}

void Session::reset() {
    stepper_ = steppers_(scene());  // a solver remembers its state
    read_whole(source_, source_.start(), state_);
    forcing_ = {};
    if (source_.start() > 0) source_.read_forcing(source_.start() - 1, forcing_);
    grips_.clear();
    divergence_.clear();
    frame_ = 0;
    in_take_ = false;
}

void Session::step(std::span<const Vec3> force) {
    if (!divergence_.empty()) return;
    State next = state_;
    divergence_ = run_leg(
        *stepper_, scene(), next, frame_, frame_ + 1,
        [&](size_t step, Forcing& forcing) { gather_forcing(step, force, forcing); },
        [&](size_t, const State& state, const Forcing& forcing) { keep(state, forcing); });
    if (!divergence_.empty() && in_take_) recorder_->mark_diverged(divergence_);
}

/// There is always a force, since a dataset stores it for every step or for none.
void Session::gather_forcing(size_t step, std::span<const Vec3> force, Forcing& forcing) {
    source_.read_forcing(source_.start() + step, forcing);
    forcing.force.resize(scene().size());
    for (size_t i = 0; i < force.size(); ++i) forcing.force[i] += force[i];
    // Patches may overlap, and their springs together must be no stiffer than one.
    std::vector<uint32_t> holders(scene().size());
    for (const auto& [particle, grip] : grips_) {
        for (const uint32_t i : grip.patch()) ++holders[i];
    }
    for (auto& [particle, grip] : grips_) {
        const Vec3 acceleration = grip.pull(scene(), state_);
        for (const uint32_t i : grip.patch())
            forcing.force[i] += scene().mass[i] / static_cast<float>(holders[i]) * acceleration;
    }
}

void Session::keep(const State& next, const Forcing& forcing) {
    if (recording_ && !std::exchange(in_take_, true)) {
        recorder_->begin_take(scene());
        recorder_->write(state_, {{}, {}, forcing_.boundary});
    }
    if (recording_) recorder_->write(next, forcing);
    state_ = next;
    forcing_ = forcing;
    ++frame_;
    ++steps_;
}

void Session::grab(uint64_t particle) {
    const uint32_t held = require_free_particle(scene(), particle);
    grips_.try_emplace(held, scene(), state_, held);
}

Grip& Session::grip_on(uint64_t particle) {
    const auto found = grips_.find(require_particle(scene(), particle));
    if (found != grips_.end()) return found->second;
    throw Error(Fault::usage, fmt::format("expected a particle that is held, found {}", particle), "grab it first");
}

void Session::release(uint64_t particle) {
    grip_on(particle);
    grips_.erase(static_cast<uint32_t>(particle));
}

void Session::record(bool on) {
    if (on && !can_record()) throw Error(Fault::usage, "there is no file to record to", "start with -o FILE");
    recording_ = on;
    in_take_ = in_take_ && on;
}

}  // namespace mote
