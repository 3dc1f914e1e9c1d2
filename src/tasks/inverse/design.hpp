#pragma once

#include "tasks/inverse/rollout_loss.hpp"

namespace mote {

struct DesignJob {
    const DesignSpace& space;
    const Goal& goal;
    StepperFactory make_stepper;
    AdjointFactory make_adjoint;

    size_t starts = 1, iterations = 1;
    uint64_t seed = 0;

    /// Called from any thread, but from one at a time, with the least loss so far.
    std::function<void(double share, double loss)> on_progress = [](double, double) {};
};

/// The search from one start.
struct Attempt {
    std::vector<double> start, estimate;
    std::vector<double> losses;  ///< at the start and after each iteration
    double nearby = 0;           ///< the mean loss a hair away from the estimate, if there are others to choose from
    bool settled = false;        ///< false if the iterations ran out first
};

struct Design {
    std::vector<Attempt> attempts;  ///< the first is from the variables' own start
    size_t best = 0;  ///< by `nearby`, since an answer that works only to the last digit will not work in the world
    std::vector<double> estimate;
    std::vector<double> refinement;  ///< the solver's loss at each answer that it was asked about
    size_t rollouts = 0, gradients = 0;
};

/// Descends from the variables' start, and from the most promising of many random places. The result does not depend on
/// the number of threads.
Design search(const DesignJob& job);

}  // namespace mote
