#pragma once

#include <memory>

#include "core/rollout.hpp"
#include "simulator/step/step.hpp"
#include "training/autodiff/compute.hpp"

namespace mote {

/// The learned step in plain tensor operations: the reference for the native engine.
std::unique_ptr<Stepper> make_torch_stepper(const Model& model, const Scene& scene, const StepOptions& options = {},
                                            const Compute& compute = {});

}  // namespace mote
