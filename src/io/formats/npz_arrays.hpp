#pragma once

#include <string>
#include <vector>

#include "core/scene.hpp"
#include "io/formats/frames.hpp"
#include "io/formats/npz.hpp"

// npz arrays as parts of a scene, checked.
namespace mote {

void require_shape(const NpyArray& array, const std::vector<size_t>& expected);

/// As `next_vectors`, and they must be finite.
std::vector<Vec3> read_vectors(NpyArray& array, size_t count);

/// [count], or one value for all.
std::vector<float> read_scalars(NpyArray array, size_t count, bool positive);

/// From the arrays `position`, `normal` and optionally `area`, each named with `prefix` in front. Positions are
/// measured from `origin`.
Boundary read_boundary(const NpzFile& file, const std::string& prefix, int dimension, const WorldPoint& origin = {});

/// From any of `edges`, `faces` and `tets`, and `rest`, which defaults to `first_frame`. Both are measured from
/// `origin`.
Topology read_topology(const NpzFile& file, const std::string& prefix, int dimension,
                       const std::vector<Vec3>& first_frame, const WorldPoint& origin = {});

}  // namespace mote
