#pragma once

#include <span>
#include <vector>

#include "core/box.hpp"
#include "core/topology.hpp"

namespace mote {

/// Whether a box in nm repeats, and is so wide that a bond across a side has one nearest image.
bool can_cut_molecules(const Box& box);

/// The shifts to the cells around a box, after that of 0 to itself.
std::vector<Vec3> neighbour_images(const Box& box);

/// Undoes what a periodic box does to molecules, by moving atoms whole edges. A molecule is a set of bonded atoms.
/// Positions are in nm, and nothing moves unless `can_cut_molecules`.
class WholeMolecules {
public:
    WholeMolecules() = default;
    WholeMolecules(size_t atoms, std::span<const Edge> bonds);

    /// Makes each molecule whole around its first atom, and tells whether an atom moved. One that is bonded to its own
    /// image, as a crystal is, stays as it is.
    bool join(std::span<Vec3> position, const Box& box) const;

    /// After `join`: moves each molecule that is larger than water to its image nearest the others, starting from the
    /// largest. Those that touch keep their places beside each other.
    void gather(std::span<Vec3> position, const Box& box) const;

private:
    struct Tree {
        std::vector<uint32_t> atoms;
        std::vector<Edge> branches;  ///< each from an atom already reached to a new one
        std::vector<Edge> rings;     ///< the other bonds
    };

    std::vector<Tree> trees_;  ///< the largest first
};

}  // namespace mote
