#pragma once

#include <Eigen/Core>

#include "core/vec.hpp"

namespace mote {

inline Eigen::Vector3f to_eigen(Vec3 v) { return {v.x, v.y, v.z}; }

}  // namespace mote
