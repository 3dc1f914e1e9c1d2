#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/trajectory.hpp"
#include "simulator/model/model.hpp"

namespace mote {

/// Times each stage of the network on true frames, in turns with the loop that gives the machine's peak. For each:
/// `seconds`, and `operations` where they are counted. A multiply-add is two.
nlohmann::json time_stages(const Model& model, const Trajectory& truth);

/// Runs this many iterations of independent multiply-adds in registers, and returns the number of floating-point
/// operations. Timing it gives the peak rate, which no matrix product can exceed.
double run_peak_loop(size_t iterations);

}  // namespace mote
