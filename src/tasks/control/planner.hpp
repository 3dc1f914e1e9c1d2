#pragma once

#include <memory>
#include <vector>

#include "tasks/control/goal.hpp"
#include "tasks/control/sweep.hpp"

namespace mote {

/// Finds paths by which a model brings a body to a goal, and leaves it there.
///
/// It is Gauss-Newton on three smooth bends of each handle's path. Slopes are differences over a stride about as long
/// as the miss, which steps over the wrinkles and sticking that make an exact gradient useless. The search runs on
/// `rough`, a cheap likeness of the model, shifted to agree with it on the present path; the model itself accepts or
/// refuses what that finds. No result depends on the number of threads.
class Planner {
public:
    /// `rough` may be empty. The handles and the goal must outlive the planner.
    Planner(const Handles& handles, const GoalShape& goal, const StepperFactory& model, const StepperFactory& rough);

    /// The best of some sweeps, each improved this many times. The body has this state at the way's first frame.
    Path first_path(const State& state, const Way& way, size_t iterations);

    /// One iteration on the part of the path after `frame`, where the body has this state. Returns the distance that
    /// the model then expects at the end.
    double improve(Path& path, const State& state, size_t frame);

    size_t rollouts() const { return rollouts_; }
    size_t rough_rollouts() const { return rough_rollouts_; }

private:
    using Steppers = std::vector<std::unique_ptr<Stepper>>;  ///< one for each thread
    struct Outcome;

    struct Start {
        const State& state;
        size_t frame;
        std::array<std::vector<Vec3>, 2> bias;  ///< is added to each outcome, unless it is empty
    };

    std::vector<Outcome> predict(const Steppers& steppers, const std::vector<Path>& paths, const Start& start);

    /// One iteration with the rough model, by which the path has this outcome.
    void descend(Path& path, Outcome& outcome, const Start& start);

    const Handles& handles_;
    const GoalShape& goal_;
    Steppers model_, rough_;
    size_t rollouts_ = 0, rough_rollouts_ = 0;
};

}  // namespace mote
