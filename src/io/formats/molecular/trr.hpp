#pragma once

#include <string>

#include "core/scene.hpp"

namespace mote {

/// A frame of GROMACS's TRR, in single precision, with velocities and a box. It is written here because chemfiles
/// leaves a box of zero out, and mdtraj then reads one from uninitialised memory.
std::string trr_frame(const State& state, const Box& box, size_t number, double time);

}  // namespace mote
