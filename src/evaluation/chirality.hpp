#pragma once

#include <span>
#include <vector>

#include "core/molecule.hpp"

namespace mote {

struct ChiralCentre {
    uint32_t atom;
    std::array<uint32_t, 4> corners;  ///< of a tetrahedron whose volume is positive if the handedness is right

    bool inverted(std::span<const Vec3> position) const { return signed_volume(position, corners) < 0; }
};

/// The chiral carbons. The residue's name gives the handedness of an amino acid's alpha carbon, L unless it is named as
/// D, and of the beta carbon of threonine and isoleucine. The molecule's structure gives that of any other.
std::vector<ChiralCentre> chiral_centres_of(const Molecule& molecule);

}  // namespace mote
