#pragma once

#include <span>
#include <vector>

#include "core/scene.hpp"

namespace mote {

/// The body laid onto a cloud of points, with its edges about as long as at rest: a guess at which particle belongs
/// where. The search is local. It starts from `position` and, for a sheet, from that folded in half in several ways.
std::vector<Vec3> lay_onto(const Scene& scene, std::span<const Vec3> position, std::span<const Vec3> cloud);

}  // namespace mote
