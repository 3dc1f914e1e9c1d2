#pragma once

#include "io/formats/source.hpp"

namespace mote {

/// Where a rigid tool is in one frame.
struct Pose {
    WorldPoint origin;
    Basis axes;

    /// Takes points and normals from the tool's own coordinates to the scene's.
    void place(Frame& tool) const;
};

/// A table with a row for each frame: x, y and z, and perhaps a unit quaternion qw, qx, qy and qz. Never empty.
std::vector<Pose> read_poses(const std::filesystem::path& path, const Units& run);

}  // namespace mote
