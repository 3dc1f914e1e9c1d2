#pragma once

#include "tasks/study/preflight.hpp"

namespace mote {

/// The readers of `generate` and `train`.
study::Readers readers_of_verbs();

}  // namespace mote
