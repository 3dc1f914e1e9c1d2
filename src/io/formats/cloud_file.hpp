#pragma once

#include <filesystem>
#include <vector>

#include "io/formats/source.hpp"

namespace mote {

/// The points of the last frame of any readable file with one run, less those that it marks as walls. Lengths are
/// converted if the file states its units. They are measured from `origin`, in the converted units. Never empty, and
/// all finite.
std::vector<Vec3> read_cloud(const std::filesystem::path& path, const ReadOptions& options = {},
                             const WorldPoint& origin = {});

}  // namespace mote
