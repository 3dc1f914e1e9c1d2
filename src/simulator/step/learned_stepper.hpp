#pragma once

#include <memory>

#include "core/rollout.hpp"
#include "simulator/model/model.hpp"

namespace mote {

/// The native engine. After its first step it allocates nothing. The model and the scene must outlive it, and the
/// scene must fit the model (see `require_compatible`). With `project`, particles that end a step in a wall are put
/// back out.
std::unique_ptr<Stepper> make_learned_stepper(const Model& model, const Scene& scene, bool project);

/// The same engine for a molecular model, which must outlive it.
AtomNetwork make_native_atom_network(const Model& model);

}  // namespace mote
