#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/vec.hpp"

// Checks of arrays that come from a dataset or a caller. `place` names the array in messages.
namespace mote {

void require_finite_values(std::span<const float> values, bool positive, const std::string& place);

/// In 2D, z must also be 0. `frame` is the one that the vectors belong to, if the array has several.
void require_finite_vectors(std::span<const Vec3> vectors, int dimension, const std::string& place,
                            std::optional<size_t> frame = {});

}  // namespace mote
