#pragma once

#include "io/import/placement.hpp"
#include "io/import/wall_track.hpp"

// What options and files say of gravity and of walls that stand still.
namespace mote {

/// The numbers of an option as a vector for data of this dimension. Three numbers are along the file's own axes.
Vec3 vector_for(std::span<const double> values, int dimension, const Placement& placement, const std::string& option);

/// Whether a file of `--boundary` describes shapes or samples, and is no series of frames.
bool holds_fixed_walls(const std::filesystem::path& path);

/// From `--plane`, and from such a file.
std::vector<Boundary> given_walls(const Scene& scene, const Visits& visits, const Placement& placement,
                                  const ImportOptions& options);

/// The inside of a box, without the sides that are periodic.
Boundary container_walls(const Bounds& inside, const Scene& scene);

/// Attributes stay only if every piece has them.
void append_walls(Boundary& walls, const Boundary& more);

}  // namespace mote
