#pragma once

#include <string>

#include "simulator/step/guarded_langevin.hpp"

namespace mote {

/// What the integrator carries from one step to the next, and so what a checkpoint needs to repeat a run exactly.
struct Memory {
    uint64_t stream = 0;  ///< the seed in use
    LangevinCounters counters;
    Phase phase;
    Points stored;  ///< the phase's positions as the Context holds them, perhaps in single precision; empty if stale
    bool restored = false;  ///< from a checkpoint, and no step was taken since

    /// One line of text, without the velocities, which the Context keeps.
    std::string save() const;
    static Memory load(const std::string& text, Eigen::Index atoms);
};

}  // namespace mote
