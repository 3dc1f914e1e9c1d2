#pragma once

#include <memory>

#include "core/rollout.hpp"

namespace mote {

/// The no-interaction baseline: the predictor, and a particle that enters a wall is put back on it and stays there.
/// Sticking is the harder rival, since without friction anything thrown slides away for ever.
std::unique_ptr<Stepper> make_no_interaction(const Scene& scene);

}  // namespace mote
