#pragma once

#include <memory>

#include "simulator/model/model.hpp"
#include "simulator/step/adjoint.hpp"

namespace mote {

/// Repeats each step on pooled tokens with traced numbers, and its network in tensors, and backpropagates through both.
/// It takes the cells, the contacts' normals, the step's length and the factor of the energy bound as constant. The
/// model and the scene must outlive it.
std::unique_ptr<Adjoint> make_token_adjoint(const Model& model, const Scene& scene);

}  // namespace mote
