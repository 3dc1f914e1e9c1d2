#pragma once

#include "physics/molecular/mechanics.hpp"
#include "simulator/model/model.hpp"

namespace mote::test {

/// The shipped model of alanine dipeptide, which holds its molecule and System.
const Model& alanine_model();
inline const Molecule& alanine() { return *alanine_model().domain.molecule; }

/// The dipeptide after a picosecond at 300 K.
Phase warm_phase(const Physics& physics, uint64_t seed);

}  // namespace mote::test
