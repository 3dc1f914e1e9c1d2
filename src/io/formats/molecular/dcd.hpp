#pragma once

#include <span>
#include <string>

#include "core/box.hpp"

// CHARMM's DCD, little-endian, as VMD and OpenMM have it. It is written here because chemfiles leaves out the time.
namespace mote {

inline constexpr double akma_time = 0.04888821;  ///< the unit of the step, in ps

/// Frame k is at the time (first + k) * interval, in ps. The header has one length for any number of frames.
std::string dcd_header(size_t atoms, size_t frames, size_t first, double interval, bool with_cell);

/// With a cell if the box repeats.
std::string dcd_frame(std::span<const Vec3> position, const Box& box);

}  // namespace mote
