#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "io/formats/format.hpp"

namespace mote {

/// The files that a .pvd, .series, .vtm, .pvtu or .pvtp file refers to, and those that they refer to.
std::vector<std::filesystem::path> listed_files(const Probe& probe);

/// The frames of a .pvd, .series or .vtm file. None for other files.
struct ListedFrames {
    std::vector<std::vector<std::filesystem::path>> parts;  ///< by frame, with its blocks in place of a .vtm file
    std::vector<double> times;                              ///< empty if the list gives none
    bool multiblock = false;
};
ListedFrames listed_frames(const Probe& probe);

/// Whether the times of a series are true ones. Writers that know none put 0, 1, 2 and so on.
bool are_times(std::span<const double> values, const ReadOptions& options);

}  // namespace mote
