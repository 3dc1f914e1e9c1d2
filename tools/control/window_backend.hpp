#pragma once

#include "tasks/control/window/window.hpp"

namespace mote {

/// What needs a graphics library. Only the executable `mote-window` has it.
struct WindowBackend {
    WindowResult (*show)(const WindowJob&);
};

}  // namespace mote
