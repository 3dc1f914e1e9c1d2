#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "tasks/control/session.hpp"

namespace mote {

/// What there is to show of a session at one moment.
struct LiveState {
    struct Band {
        uint32_t particle;
        Vec3 target;
    };

    size_t revision = 0;  ///< differs whenever anything else does
    std::vector<Vec3> position;
    Boundary boundary;  ///< empty unless it moves
    std::vector<Band> bands;
    size_t frame = 0, steps = 0;
    double seconds = 0;  ///< spent running, rather than paused
    bool paused = false, recording = false, finished = false;
    std::string divergence;
};

/// Steps a session in real time on a thread of its own, so that slow drawing does not hold it up, nor slow steps the
/// drawing. Nothing else may touch the session until `stop`.
class LiveSession {
public:
    struct Controls {
        Session& session;
        bool paused;
    };
    using Request = std::function<void(Controls&)>;

    /// It finishes after `most_steps`.
    LiveSession(Session& session, bool paused, size_t most_steps);
    ~LiveSession() { stop(); }
    LiveSession(const LiveSession&) = delete;
    LiveSession& operator=(const LiveSession&) = delete;

    /// Requests are carried out in order, between steps.
    void post(Request request);

    /// Throws what ended the thread, if anything did.
    LiveState snapshot() const;

    /// Returns when the requests so far are carried out, and the thread has ended.
    void stop();

private:
    void run();
    bool running() const;
    void publish();

    Controls controls_;
    size_t most_steps_;
    double seconds_ = 0;
    bool stopping_ = false;
    std::thread thread_;

    mutable std::mutex mutex_;  ///< over the members below
    std::condition_variable wake_;
    std::vector<Request> requests_;
    LiveState snapshot_;
    std::exception_ptr failure_;
};

}  // namespace mote
