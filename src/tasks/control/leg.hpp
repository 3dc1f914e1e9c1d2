#pragma once

#include <functional>
#include <string>

#include "core/rollout.hpp"

namespace mote {

/// Fills in what acts between a frame and the next. It is called for the steps in order.
using ForcingAt = std::function<void(size_t step, Forcing&)>;

/// Is given each frame after the first, and what acted in the step that led to it.
using OnFrame = std::function<void(size_t frame, const State&, const Forcing&)>;

/// Runs a part of a rollout: from `state`, which is frame `first`, to frame `last`. Returns why it diverged, or
/// nothing. `state` is left at the last good frame.
std::string run_leg(Stepper& stepper, const Scene& scene, State& state, size_t first, size_t last,
                    const ForcingAt& forcing_at, const OnFrame& on_frame = {});

}  // namespace mote
