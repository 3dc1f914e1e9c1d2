#pragma once

#include <vector>

#include "tasks/control/handles.hpp"

// Paths that need no model.
namespace mote {

/// The frame of a path from which its handles are still, so that the body can come to rest.
inline size_t arrival(size_t frames) { return frames - 1 - std::min<size_t>(frames / 5, 20); }

/// How far along a handle is, easing in and out: from 0 at frame `first` to 1 at the arrival.
float progress(size_t frame, size_t first, size_t frames);

/// What a path must join. Each list is [handles].
struct Way {
    std::vector<Vec3> origin;  ///< at frame 0; a handle's travel is from here to its end
    std::vector<Vec3> start;   ///< at frame `first`
    std::vector<Vec3> end;
    Vec3 up;
    size_t first, frames;
};

/// How the handles leave the straight line. All zero keeps them on it.
struct Sweep {
    float arch = 0;       ///< how high each rises, over its own travel
    float hoist = 0;      ///< how high all rise besides, as a length
    float overshoot = 0;  ///< how far each swings past its end before it comes back, over its travel
    float retreat = 0;    ///< how far each first goes back, likewise

    Path along(const Way& way) const;
};

/// Guesses for a body of this size, from which to plan.
std::vector<Path> sweeps(const Way& way, float size);

}  // namespace mote
