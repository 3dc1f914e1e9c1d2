#pragma once

#include "core/rollout.hpp"

namespace mote {

/// How many times longer the edges of a scene's coarse likeness are. It is 1 unless the scene is a sheet that is fine
/// enough to gain by one.
float coarseness(const Scene& scene);

/// Steppers that simulate some 60 vertices of a sheet, by `steppers`, and carry the others along. They cost about the
/// same for any sheet, and are good for what a change of plan does, rather than for where a plan ends.
StepperFactory coarsened(StepperFactory steppers);

}  // namespace mote
