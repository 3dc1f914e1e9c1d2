#pragma once

#include <memory>

#include "simulator/model/model.hpp"
#include "simulator/step/adjoint.hpp"

namespace mote {

/// Recomputes each step in tensor operations, and backpropagates through it. The model and the scene must outlive it.
std::unique_ptr<Adjoint> make_torch_adjoint(const Model& model, const Scene& scene);

}  // namespace mote
