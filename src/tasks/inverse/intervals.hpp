#pragma once

#include "tasks/inverse/design.hpp"

namespace mote {

/// What is known of the model's error.
struct ModelError {
    double relative = 0;                ///< as validation measured it: RMS error over RMS travel
    std::optional<double> solver_loss;  ///< at the estimate; if given, the solver also tries the attributes' intervals
};

/// What a target says of one variable.
struct Determination {
    Interval interval;  ///< the values that fit about as well as the estimate, when the others are optimised
    bool undetermined = false;
};

struct Intervals {
    std::vector<Determination> variables;
    double ceiling = 0;  ///< the greatest loss that counts as about as good
    size_t rollouts = 0, solver_rollouts = 0;
};

/// Profiles the loss about a design's estimate, whose rollout must not diverge. A refined design is judged by the model
/// as the solver corrects it. The result does not depend on the number of threads.
Intervals find_intervals(const DesignJob& job, const Design& design, const ModelError& error);

}  // namespace mote
