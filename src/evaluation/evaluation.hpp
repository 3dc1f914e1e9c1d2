#pragma once

#include <string>

#include "evaluation/measures.hpp"

namespace mote {

/// A model and the no-interaction baseline on one trajectory.
struct Trial {
    std::string name;
    size_t particles;
    Measures model, baseline;
    Plausibility truth;
    std::optional<double> error_without_network{};
    std::optional<RigidError> rigid_without_network{};

    /// For a molecule, whose rollouts soon part from the truth by chaos alone: the RMS error of velocity after one step
    /// from each true frame, over the RMS velocity, both by mass.
    std::optional<double> step_error{}, step_error_without_network{};
};

Trial run_trial(const std::string& name, const Trajectory& truth, const StepperFactory& model,
                const StepperFactory& without_network = {});

}  // namespace mote
