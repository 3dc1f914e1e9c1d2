#pragma once

#include <memory>

#include "core/rollout.hpp"
#include "simulator/step/adjoint.hpp"
#include "simulator/step/step.hpp"
#include "training/autodiff/compute.hpp"

// The entry points to LibTorch for code that does not include it.
namespace mote {

/// The learned step in plain tensor operations: the reference for the native engine.
std::unique_ptr<Stepper> make_torch_stepper(const Model& model, const Scene& scene, const StepOptions& options = {},
                                            const Compute& compute = {});

/// Recomputes each step in tensor operations, and backpropagates through it. The model and the scene must outlive it.
std::unique_ptr<Adjoint> make_torch_adjoint(const Model& model, const Scene& scene);

/// Installs a caching allocator: each thread reuses the memory of the CPU tensors that it frees. An update makes a
/// thousand tensors, and the system's aligned allocation would take an eighth of its time.
void recycle_tensor_memory();

}  // namespace mote
