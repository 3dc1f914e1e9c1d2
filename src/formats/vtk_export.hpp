#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "store/dataset.hpp"

namespace mote {

struct ExportJob {
    const StoredTrajectory& trajectory;
    const Trajectory* truth;  ///< may be null; adds the arrays `error` and `error_vector`
    std::filesystem::path output;
    std::function<void(size_t done, size_t count)> on_progress = [](size_t, size_t) {};
};

struct ExportFormat {
    const char* extension;

    /// Every file and folder that an export to this path may write.
    std::vector<std::filesystem::path> (*outputs)(const std::filesystem::path&);

    /// Returns the files to open: the particles, and the boundary if there is one.
    std::vector<std::filesystem::path> (*write)(const ExportJob&);
};

const std::vector<ExportFormat>& export_formats();

}  // namespace mote
