#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/trajectory.hpp"
#include "simulator/model/model.hpp"

namespace mote {

/// Times each stage of the network on true frames, in turns with the loop that gives the machine's peak. For each:
/// `seconds`, and `operations` where they are counted. A multiply-add is two.
nlohmann::json time_stages(const Model& model, const Trajectory& truth);

}  // namespace mote
