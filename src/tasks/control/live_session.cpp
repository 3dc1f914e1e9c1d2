#include "tasks/control/live_session.hpp"

#include <chrono>
#include <utility>

namespace mote {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Real time, unless that would be too slow to watch or too fast to follow.
Clock::duration step_period(const Scene& scene) {
    return std::chrono::duration_cast<Clock::duration>(Seconds(std::clamp(scene.dt, 0.01, 0.025)));
}

}  // namespace

LiveSession::LiveSession(Session& session, bool paused, size_t most_steps)
    : controls_{session, paused}, most_steps_(most_steps) {
    publish();
    thread_ = std::thread([this] {
        try {
            run();
        } catch (...) {
            const std::scoped_lock lock(mutex_);
            failure_ = std::current_exception();
        }
    });
}

void LiveSession::post(Request request) {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(std::move(request));
    wake_.notify_one();
}

LiveState LiveSession::snapshot() const {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    return snapshot_;
}

void LiveSession::stop() {
    post([this](Controls&) { stopping_ = true; });
    if (thread_.joinable()) thread_.join();
}

bool LiveSession::running() const { return !controls_.paused && !stopping_ && controls_.session.steps() < most_steps_; }

void LiveSession::run() {
    const Clock::duration period = step_period(controls_.session.scene());
    for (Clock::time_point due = Clock::now(); !stopping_;) {
        const Clock::time_point begun = Clock::now();
        const bool was_running = running();
        std::unique_lock lock(mutex_);
        const auto asked = [this] { return !requests_.empty(); };
        was_running ? void(wake_.wait_until(lock, due, asked)) : wake_.wait(lock, asked);
        const std::vector<Request> requests = std::exchange(requests_, {});
        lock.unlock();

        for (const Request& request : requests) request(controls_);
        if (!was_running) due = Clock::now();
        if (running() && Clock::now() >= due) {
            controls_.session.step();
            due = std::max(due + period, Clock::now() - 2 * period);  // makes up for a hiccup, but never races
        }
        if (!controls_.session.divergence().empty()) controls_.paused = true;
        if (was_running) seconds_ += Seconds(Clock::now() - begun).count();
        publish();
    }
}

void LiveSession::publish() {
    const Session& session = controls_.session;
    const std::scoped_lock lock(mutex_);
    ++snapshot_.revision;
    snapshot_.position = session.state().position;
    if (session.scene().boundary_moves) snapshot_.boundary = session.boundary();
    snapshot_.bands.clear();
    for (const auto& [particle, grip] : session.grips()) snapshot_.bands.push_back({particle, grip.target});
    snapshot_.frame = session.frame();
    snapshot_.steps = session.steps();
    snapshot_.seconds = seconds_;
    snapshot_.paused = controls_.paused;
    snapshot_.recording = session.recording();
    snapshot_.finished = session.steps() >= most_steps_;
    snapshot_.divergence = session.divergence();
}

}  // namespace mote
