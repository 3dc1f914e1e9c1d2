#pragma once

#include <string>

#include "physics/molecular/mechanics.hpp"

namespace mote {

/// The molecule's System, evaluated by OpenMM on one thread, so that results repeat. Each caller gets a Context of its
/// own. An empty `platform` picks the usual one.
Physics open_physics(const Molecule& molecule, const std::string& label, const std::string& platform = "");

}  // namespace mote
