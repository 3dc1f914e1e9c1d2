#pragma once

#include <span>

#include "geometry/walls.hpp"
#include "tasks/inverse/candidate.hpp"
#include "tasks/inverse/goal.hpp"

namespace mote {

/// Takes back one pass of the network, and the frames that simulator/step/strides.hpp lays between its ends.
class StrideGradient {
public:
    StrideGradient(Adjoint& adjoint, const Candidate& candidate, const Goal& goal);

    /// `states` are the frames from `first` to the stride's end, and `count` steps of it belong to the rollout. On
    /// entry `sensitivity` is by the last of those frames; afterwards it is by the first, with the losses of all.
    void take_back(size_t first, std::span<const State> states, size_t count, Sensitivity& sensitivity,
                   std::span<double> gradient);

private:
    /// Removes from `grad` what a wall would not let the blended frame do, and gives that to the wall.
    void pass_walls(const State& interpolated, State& grad, Sensitivity& sensitivity);

    Adjoint& adjoint_;
    const Candidate& candidate_;
    const Goal& goal_;
    Forcing forcing_, foreseen_;
    Walls walls_;
};

}  // namespace mote
