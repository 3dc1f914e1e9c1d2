#pragma once

#include <memory>
#include <string>

#include "physics/molecular/mechanics.hpp"

namespace OpenMM {
class Force;
class System;
}  // namespace OpenMM

// Reading an OpenMM System. `label` names it in messages.
namespace mote {

/// Its class in OpenMM, such as "NonbondedForce".
std::string class_of(const OpenMM::Force& force);

/// Whether its class acts on a few atoms or a collective variable, and so counts as a restraint on the force field.
bool is_restraint(const OpenMM::Force& force);

/// Throws for what no learned step handles: a periodic box, a barostat, another thermostat, a particle without mass.
void require_supported(const OpenMM::System& system, const std::string& label);

/// Masses, constraints and bonded terms. Forces of other classes are not among the terms, and need not be.
Mechanics mechanics_of(const OpenMM::System& system);

/// The molecule's System, checked against its atoms and their distances. It must hold no code.
std::shared_ptr<const OpenMM::System> system_of(const Molecule& molecule, const std::string& label);

}  // namespace mote
