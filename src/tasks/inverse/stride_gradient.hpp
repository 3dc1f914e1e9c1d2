#pragma once

#include <span>

#include "geometry/swept_walls.hpp"
#include "tasks/inverse/candidate.hpp"
#include "tasks/inverse/goal.hpp"

namespace mote {

/// Backpropagates through one pass of the network, and the frames that simulator/step/strides.hpp interpolates.
class StrideGradient {
public:
    StrideGradient(Adjoint& adjoint, const Candidate& candidate, const Goal& goal);

    /// `states` are the frames from `first` to the stride's end, and `count` steps of it belong to the rollout. On
    /// entry `sensitivity` is that of the last such frame; afterwards it is that of the first, with the losses of all.
    void backward(size_t first, std::span<const State> states, size_t count, Sensitivity& sensitivity,
                  std::span<double> gradient);

private:
    /// The adjoint of the sweep from one frame to the next: moves what the walls block of `grad` to their samples.
    void walls_backward(const State& before, const State& interpolated, State& grad, Sensitivity& sensitivity);

    Adjoint& adjoint_;
    const Candidate& candidate_;
    const Goal& goal_;
    Forcing forcing_, stride_forcing_;
    SweptWalls walls_;
};

}  // namespace mote
