#pragma once

#include "tasks/inverse/design.hpp"

namespace mote {

/// Whether loose material flies to the end without coming near a wall, all its particles alike, so that no attribute
/// can matter. A model with a medium never does.
bool flies_undeformed(const DesignJob& job, const Candidate& candidate);

}  // namespace mote
