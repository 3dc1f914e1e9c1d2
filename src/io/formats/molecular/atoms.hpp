#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/molecule.hpp"

// What follows from the names and places of atoms, by Gemmi's table of elements.
namespace mote {

inline constexpr std::string_view unknown_element = "X";

/// As the periodic table spells it. Deuterium is H.
std::string element_of_symbol(std::string_view symbol);
std::string element_of_number(int number);
int atomic_number(const std::string& element);

/// A guess. With `aligned`, the name began in the column that PDB keeps for elements of one letter.
std::string element_of_name(std::string_view name, std::string_view residue, bool aligned = false);

/// Standard atomic weights in Da, and 1 for an unknown element.
std::vector<float> element_masses(std::span<const Atom> atoms);

/// Between atoms as near as their covalent radii say, in nm, but for metal ions that are a residue of their own.
/// None if the atoms are far more crowded than matter is, as when every position is 0.
std::vector<Edge> bonds_by_distance(std::span<const Atom> atoms, std::span<const Vec3> position);

/// Makes whole the molecules that a box cuts, in nm. Across a side only atoms of one residue or of two in a row are
/// taken as bonded, or two sulfurs, since a cell that is left over from a crystal may put any atoms near each other.
void join_by_distance(std::span<const Atom> atoms, std::span<Vec3> position, const Box& box);

}  // namespace mote
