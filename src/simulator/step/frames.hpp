#pragma once

#include <memory>

#include "simulator/step/stride_stepper.hpp"

namespace mote {

/// Turns a stepper of whole strides into one of frames. A particle flies freely until its onset, and then follows a
/// cubic to the stride's end. A change of force within a stride acts ballistically until the next stride. A state other
/// than the last one returned starts a new stride. With `project`, the path from frame to frame is swept against the
/// walls.
std::unique_ptr<Stepper> frame_by_frame(std::unique_ptr<StrideStepper> strides, const Model& model, const Scene& scene,
                                        bool project);

}  // namespace mote
