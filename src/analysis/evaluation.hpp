#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "analysis/measures.hpp"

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

/// The means over trials, with the model's at the top level; docs/training.md lists the keys.
nlohmann::ordered_json summarize(const std::vector<Trial>& trials);

/// The summary for people: a row for each measure, with its name and then model, baseline and truth. Row 0 is the
/// heading.
std::vector<std::vector<std::string>> summary_table(const nlohmann::ordered_json& summary);

}  // namespace mote
