#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "core/molecule.hpp"

namespace mote {

/// The first model of a PDB, mmCIF or .gro file, in the file's order, with the first of any alternate locations. Atoms
/// are bonded where they are as near as their covalent radii say, and molecules that the box cuts are made whole.
Molecule read_structure(const std::filesystem::path& path);

/// The box of that model, in nm.
Box read_structure_box(const std::filesystem::path& path);

/// Of a file in any format; null if it names no atoms.
std::shared_ptr<const Molecule> find_molecule(const std::filesystem::path& path);

/// With the text of its System.
Molecule read_molecule(const std::filesystem::path& structure, const std::filesystem::path& system);

/// The text of a file with one model for each conformation, and a cell if the box repeats.
std::string as_pdb(const Molecule& molecule, std::span<const std::vector<Vec3>> models, const Box& box);
std::string as_mmcif(const Molecule& molecule, std::span<const std::vector<Vec3>> models, const Box& box);

}  // namespace mote
