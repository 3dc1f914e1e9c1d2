#pragma once

#include "core/scene.hpp"

namespace mote {

/// Markers along a rope: each is joined to the next. At rest they lie on a line along x, as far apart as they are here.
/// `label` names them in messages.
Topology chain_topology(std::span<const Vec3> markers, const std::string& label);

/// Shares the markers' total mass out by the length of rope that each stands for.
void spread_along_chain(const Topology& chain, std::span<float> masses);

float median_link(const Topology& chain);

}  // namespace mote
