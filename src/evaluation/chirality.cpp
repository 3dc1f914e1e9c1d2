#include "evaluation/chirality.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace mote {
namespace {

struct AminoAcid {
    std::string name;  ///< of its L form
    bool mirrored = false;
};

std::optional<AminoAcid> amino_acid_named(const std::string& residue) {
    // The standard ones; then the force fields' states of protonation; then common modified ones.
    static const std::set<std::string> l_forms{
        "ALA", "ARG", "ASN", "ASP", "CYS", "GLN", "GLU", "HIS", "ILE", "LEU", "LYS", "MET", "PHE", "PRO", "SER", "THR",
        "TRP", "TYR", "VAL", "ASH", "CYM", "CYX", "GLH", "HID", "HIE", "HIP", "HIN", "HSD", "HSE", "HSP", "LYN", "LSN",
        "ABA", "CSO", "HYP", "M3L", "MLE", "MLY", "MSE", "MVA", "NLE", "NVA", "ORN", "PCA", "PTR", "SEC", "SEP", "TPO"};
    static const std::map<std::string, std::string> d_forms{
        {"DAL", "ALA"}, {"DAR", "ARG"}, {"DSG", "ASN"}, {"DAS", "ASP"}, {"DCY", "CYS"}, {"DGN", "GLN"}, {"DGL", "GLU"},
        {"DHI", "HIS"}, {"DIL", "ILE"}, {"DLE", "LEU"}, {"DLY", "LYS"}, {"MED", "MET"}, {"DPN", "PHE"}, {"DPR", "PRO"},
        {"DSN", "SER"}, {"DTH", "THR"}, {"DTR", "TRP"}, {"DTY", "TYR"}, {"DVA", "VAL"}, {"DNE", "NLE"}};
    if (d_forms.contains(residue)) return AminoAcid{d_forms.at(residue), true};
    // CHARMM's DALA, and Amber's NALA and CALA at the ends of a chain.
    if (residue.find_first_of("DNC") == 0 && l_forms.contains(residue.substr(1)))
        return AminoAcid{residue.substr(1), residue[0] == 'D'};
    // Also GROMACS's LYSH, HISE and CYS2.
    if (residue.size() <= 4 && l_forms.contains(residue.substr(0, 3))) return AminoAcid{residue.substr(0, 3)};
    return std::nullopt;
}

/// Three neighbours of a carbon, which span a positive volume around it in the L form. Empty for other carbons.
std::vector<std::string> neighbours_in_l_form(const std::string& amino_acid, const std::string& carbon) {
    if (carbon == "CA") return {"N", "C", "CB"};
    if (carbon == "CB" && (amino_acid == "THR" || amino_acid == "TPO")) return {"CA", "OG1", "CG2"};
    if (carbon == "CB" && amino_acid == "ILE") return {"CA", "CG1", "CG2"};
    return {};
}

/// It needs no hydrogens.
std::optional<ChiralCentre> centre_by_residue(const Molecule& molecule, uint32_t atom, std::span<const uint32_t> near) {
    const Atom& carbon = molecule.atoms[atom];
    const auto amino_acid = amino_acid_named(carbon.residue);
    if (!amino_acid) return std::nullopt;
    const std::vector<std::string> names = neighbours_in_l_form(amino_acid->name, carbon.name);
    if (names.empty()) return std::nullopt;
    ChiralCentre centre{atom, {atom}};
    for (size_t k = 0; k < names.size(); ++k) {
        const auto found = std::ranges::find_if(near, [&](uint32_t other) {
            return molecule.atoms[other].name == names[k] && molecule.atoms[other].shares_residue(carbon);
        });
        if (found == near.end()) return std::nullopt;
        centre.corners[k + 1] = *found;
    }
    if (amino_acid->mirrored) std::swap(centre.corners[2], centre.corners[3]);
    return centre;
}

}  // namespace

std::vector<ChiralCentre> chiral_centres_of(const Molecule& molecule) {
    const auto bonded = molecule.neighbours();
    const auto is_hydrogen = [&](uint32_t atom) { return molecule.atoms[atom].element == "H"; };
    const auto is_methyl = [&](uint32_t atom) {
        return std::ranges::count_if(bonded[atom], is_hydrogen) == 3 && molecule.atoms[atom].element == "C";
    };
    std::vector<ChiralCentre> centres;
    for (uint32_t atom = 0; atom < molecule.size(); ++atom) {
        if (molecule.atoms[atom].element != "C") continue;
        const std::vector<uint32_t>& near = bonded[atom];
        if (const auto named = centre_by_residue(molecule, atom, near)) {
            centres.push_back(*named);
        } else if (near.size() == 4 && std::ranges::count_if(near, is_hydrogen) <= 1 &&
                   std::ranges::count_if(near, is_methyl) <= 1) {
            ChiralCentre& centre = centres.emplace_back(ChiralCentre{atom, {near[0], near[1], near[2], near[3]}});
            if (centre.inverted(molecule.structure)) std::swap(centre.corners[2], centre.corners[3]);
        }
    }
    return centres;
}

}  // namespace mote
