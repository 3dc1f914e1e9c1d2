#include "io/formats/molecular/model_run.hpp"

#include <fmt/format.h>

#include <tuple>

#include "io/formats/molecular/atoms.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/frame_times.hpp"
#include "io/formats/scanning.hpp"

namespace mote {
namespace {

/// Keeps the file's first location in every residue that has it, and its own first in any other. Residues go by
/// number, since the alternates may be different amino acids.
void keep_one_alternate(StructureModel& model, const ReadOptions& options) {
    const size_t first = model.alternates.find_first_not_of(' ');
    if (first == std::string::npos) return;
    const char preferred = model.alternates[first];
    const auto place = [](const Atom& atom) {
        return std::tuple(atom.chain, atom.residue_number, atom.insertion_code);
    };
    std::map<std::tuple<std::string, int, std::string>, char> chosen;
    for (size_t i = 0; i < model.atoms.size(); ++i) {
        const char own = model.alternates[i];
        if (own == ' ') continue;
        const auto entry = chosen.try_emplace(place(model.atoms[i]), own).first;
        if (own == preferred) entry->second = own;
    }
    size_t kept = 0;
    for (size_t i = 0; i < model.atoms.size(); ++i) {
        if (model.alternates[i] != ' ' && model.alternates[i] != chosen.at(place(model.atoms[i]))) continue;
        model.atoms[kept] = model.atoms[i];
        model.frame.position[kept++] = model.frame.position[i];
    }
    if (kept == model.atoms.size()) return;
    options.note(fmt::format("kept alternate location {}, and left out {} atoms in other locations", preferred,
                             model.atoms.size() - kept));
    model.atoms.resize(kept);
    model.frame.position.resize(kept);
}

}  // namespace

void StructureModel::add(Atom atom, char alternate, Vec3 position) {
    atoms.push_back(std::move(atom));
    alternates += alternate;
    frame.position.push_back(position);
}

std::shared_ptr<const Molecule> molecule_of_atoms(std::vector<Atom> atoms, const Frame& frame, double unit,
                                                  const ReadOptions& options) {
    Molecule molecule;
    molecule.atoms = std::move(atoms);
    for (const Vec3 point : frame.position) molecule.structure.push_back(point / static_cast<float>(1 / unit));
    join_by_distance(molecule.atoms, molecule.structure, scaled_box(frame.box, unit));
    molecule.bonds = bonds_by_distance(molecule.atoms, molecule.structure);
    if (!molecule.bonds.empty()) options.note("atoms are bonded where they are as near as their covalent radii say");
    return std::make_shared<Molecule>(std::move(molecule));
}

std::vector<float> assume_masses(const Molecule& molecule, const ReadOptions& options) {
    options.note("masses are those of the elements; a run with heavy hydrogens had others");
    const auto unknown = std::ranges::find(molecule.atoms, unknown_element, &Atom::element);
    if (unknown != molecule.atoms.end()) {
        options.warn(fmt::format("{} atoms have no known element and get a mass of 1 Da; the first is {}",
                                 std::ranges::count(molecule.atoms, unknown_element, &Atom::element),
                                 molecule.describe(static_cast<size_t>(unknown - molecule.atoms.begin()))));
    }
    return element_masses(molecule.atoms);
}

bool ModelRun::read(StructureModel& model) {
    if (!next_model(model)) return false;
    if (++models_ == 2 && from_nmr) options.note("the models of an NMR structure are no time series");
    keep_one_alternate(model, options);
    if (is_cube(scaled_box(model.frame.box, units_.length), 1 / static_cast<float>(angstroms))) {
        options.note(placeholder_cell_note);
        model.frame.box = {};
    }
    return true;
}

RunFacts ModelRun::facts() {
    StructureModel model;
    if (!read(model)) {
        refuse_input(label, "expected a PDB, mmCIF or .gro structure, found no atoms",
                     "'mote prepare' writes one, as structure.pdb");
    }
    molecule_ = molecule_of_atoms(std::move(model.atoms), model.frame, units_.length, options);
    model.frame.mass = assume_masses(*molecule_, options);
    first_frame = std::move(model.frame);
    RunFacts facts = facts_of_atoms(units_);
    facts.molecule = molecule_;
    return facts;
}

std::optional<Frame> ModelRun::read_frame() {
    StructureModel model;
    if (!read(model)) return std::nullopt;
    if (model.atoms.size() == molecule_->size() &&
        !std::ranges::equal(model.atoms, molecule_->atoms, {}, &Atom::name, &Atom::name)) {
        options.warn(label + ": later models have other atom names than the first, or another order");
    }
    model.frame.mass = element_masses(model.atoms);
    return std::move(model.frame);
}

std::optional<double> ModelRun::time_in_title(std::string_view title) {
    const std::string spaced = fmt::format(" {}", title);
    const auto time = number_after<double>(spaced, " t=");
    if (!time) return std::nullopt;
    // MDTraj counts frames when it has no times, and GROMACS passes such times on with steps that count frames too.
    const auto index = static_cast<double>(models_);
    times_number_frames_ =
        times_number_frames_ && time == index &&
        (spaced.find("MDTraj") != std::string::npos || number_after<double>(spaced, " step=") == index);
    if (!times_number_frames_ || models_ == 0) return time;
    options.note(fmt::format("the file's times {}, {}", only_frame_numbers, unknown_time));
    return std::nullopt;
}

void ModelRun::drop_last_model(size_t atoms) const {
    if (models_ == 0) {
        refuse_input(label, fmt::format("expected a whole model, found the file cut short after {} atoms", atoms),
                     "copy or write it again");
    }
    warn_of_cut(models_, atoms);
}

}  // namespace mote
