#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tasks/control/goal.hpp"
#include "tasks/control/session.hpp"

namespace mote {

enum class Strategy : uint8_t {
    model,     ///< model-predictive control
    straight,  ///< each handle goes to its own place in a line
    arc,       ///< the same over an arch, half as high as it is long
};

struct SteeringJob {
    const Trajectory& source;
    GoalShape goal;
    std::vector<uint32_t> handles;
    StepperFactory solver, model;
    StepperFactory rough_model{};  ///< see Planner
    Strategy strategy = Strategy::model;
    std::optional<size_t> frames{};     ///< default: as many attempts as pay, each at a quarter of the highest speed
    std::optional<double> max_speed{};  ///< default: a spacing in a step
    size_t iterations = 4;              ///< of the first plan
    Recorder* recorder = nullptr;
    std::function<void(size_t attempt, double fraction)> on_progress = [](size_t, double) {};
};

struct SteeringResult {
    size_t frames = 0;
    double max_speed = 0;
    double initial_distance = 0, distance = 0;
    double idle_distance = 0;                  ///< at the end of the scene left to itself
    std::optional<double> predicted_distance;  ///< by the first plan
    size_t attempts = 0, plans = 0, rollouts = 0, rough_rollouts = 0;
    double planning_seconds = 0;
    std::string divergence;

    double distance_ratio() const { return distance / idle_distance; }
};

/// Moves the handles so that the solver's body ends at the goal. With the model, the rest of the way is planned again
/// from the solver's state, at intervals. `frames` must be at least 10.
SteeringResult steer(const SteeringJob& job);

}  // namespace mote
