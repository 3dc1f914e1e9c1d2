#pragma once

#include <cstdint>

/// LagrangeBench's kinds of particle.
namespace mote::node_type {

inline constexpr int32_t padding = -1, fluid = 0, solid_wall = 1, moving_wall = 2, rigid_body = 3;

}  // namespace mote::node_type
