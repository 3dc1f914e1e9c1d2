#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tasks/control/steering.hpp"
#include "verb.hpp"

namespace mote {

/// The options of `control` that say where a body should go, and how it may be moved.
struct GoalOptions {
    void declare(Command& command);

    bool given() const { return !target.empty() || !places.empty(); }

    /// Refuses options that have no effect beside the others.
    void check() const;

    GoalShape goal(const Scene& scene) const;
    std::vector<uint32_t> handles(const Trajectory& source) const;
    Strategy strategy() const;

    std::filesystem::path target;
    std::string target_trajectory, target_frame, planner;
    std::vector<std::string> places, handle_lists;
    std::optional<double> max_speed;
    std::optional<size_t> iterations;
};

}  // namespace mote
