#pragma once

#include <mote/Simulator.h>

#include "core/trajectory.hpp"
#include "simulator/model/model.hpp"

namespace mote {

/// A caller's arrays, checked, as a trajectory of one frame with the domain's step, units and dimension.
Recording first_frame(const Simulator::Setup& setup, const Domain& domain);

/// Throws unless they are `count` finite vectors, flat in 2D. `name` is that of the caller's array.
std::vector<Vec3> checked_vectors(const std::vector<Simulator::Vector>& given, size_t count, int dimension,
                                  const char* name);

}  // namespace mote
