#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace mote {

class Session;

struct WindowJob {
    Session& session;
    std::string title;
    bool paused = false;
    size_t most_steps = SIZE_MAX;

    /// Is called, with the session at rest, if the display goes away: Xlib then ends the process.
    std::function<void()> before_exit;
};

/// Over the time in which it ran, rather than was paused.
struct WindowResult {
    double steps_per_second = 0, pictures_per_second = 0;
};

/// Shows the session and lets the mouse pull at it, until the user quits or a signal arrives.
WindowResult show_window(const WindowJob& job);

}  // namespace mote
