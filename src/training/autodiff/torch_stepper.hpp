#pragma once

#include <memory>

#include "core/rollout.hpp"
#include "simulator/model/model.hpp"
#include "training/autodiff/compute.hpp"

namespace mote {

/// The learned step in plain tensor operations: the reference for the native engine.
std::unique_ptr<Stepper> make_torch_stepper(const Model& model, const Scene& scene, bool project,
                                            const Compute& compute = {});
AtomNetwork make_torch_atom_network(const Model& model, const Compute& compute = {});

}  // namespace mote
