#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/rollout.hpp"

namespace mote {

/// A rollout beside its truth, thinned and quantised for a page: at most 3,000 particles and 120 frames.
nlohmann::ordered_json record_playback(const std::string& title, Stepper& stepper, const Trajectory& truth);

}  // namespace mote
