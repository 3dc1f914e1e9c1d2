#pragma once

#include <functional>

#include "physics/contact/surface.hpp"

namespace mote {

/// The last resort of contact: impact zones (Provot, 1997). Where an edge crosses a face after a step, and nothing did
/// before it, their vertices move as one by their mean displacement, in zones that grow until nothing crosses.
/// `keep_out` puts a changed state back in front of the walls.
void untangle(const Scene& scene, const ContactSurface& surface, std::span<const Vec3> start, State& state,
              const std::function<void(State&)>& keep_out);

}  // namespace mote
