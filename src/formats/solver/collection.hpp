#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "formats/format.hpp"

namespace mote {

/// The files that a .pvd, .series, .pvtu or .pvtp file refers to, and those that they refer to. None for other files.
std::vector<std::filesystem::path> listed_files(const Probe& probe);

/// Whether the times of a series are true ones. Writers that know none put 0, 1, 2 and so on.
bool are_times(std::span<const double> values, const ReadOptions& options);

}  // namespace mote
