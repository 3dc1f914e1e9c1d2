#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/rollout.hpp"

namespace mote {

/// A rollout beside its truth, thinned and quantised for a page: at most 3,000 particles and 120 frames.
nlohmann::ordered_json record_playback(const std::string& title, Stepper& stepper, const Trajectory& truth);

struct Report {
    std::string title;
    std::vector<std::string> facts, warnings;
    std::string units;
    double dt;
};

/// One HTML page that needs no other file and no network.
std::string render_report(const Report& report, const nlohmann::ordered_json& summary,
                          const nlohmann::ordered_json& playbacks);

}  // namespace mote
