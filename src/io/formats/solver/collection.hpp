#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "io/formats/format.hpp"

namespace mote {

struct IndexEntry {
    std::filesystem::path file;
    std::optional<double> time;
};

bool is_pvd(const Probe& probe);
bool is_series_index(const Probe& probe);
bool is_parallel_vtk(const Probe& probe);

/// The entries of a .pvd, .series, .pvtu or .pvtp file, in its order. It throws rather than give none.
std::vector<IndexEntry> read_index(const Probe& probe, const ReadOptions& options);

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
