#include "io/formats/molecular/structure_file.hpp"

#include <fmt/format.h>

#include <gemmi/polyheur.hpp>
#include <gemmi/to_cif.hpp>
#include <gemmi/to_mmcif.hpp>
#include <gemmi/to_pdb.hpp>
#include <sstream>

#include "core/error.hpp"
#include "core/files.hpp"
#include "io/formats/molecular/atoms.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

gemmi::Structure to_gemmi(const Molecule& molecule, std::span<const std::vector<Vec3>> models, const Box& box) {
    gemmi::Structure structure;
    structure.name = "mote";
    if (box.repeats()) {
        const auto angle = [&](size_t k) { return gemmi::deg(std::acos(static_cast<double>(cell_cosines(box)[k]))); };
        const Vec3 length = box.period();
        structure.cell.set(angstroms * length.x, angstroms * length.y, angstroms * length.z, angle(0), angle(1),
                           angle(2));
    }
    std::vector<gemmi::Chain>& chains = structure.models.emplace_back(1).chains;
    const Atom* before = nullptr;
    for (const Atom& atom : molecule.atoms) {
        if (before == nullptr || before->chain != atom.chain)
            chains.emplace_back(atom.chain.empty() ? "A" : atom.chain);
        if (before == nullptr || !before->shares_residue(atom)) {
            gemmi::Residue& residue = chains.back().residues.emplace_back();
            residue.name = atom.residue;
            residue.subchain = chains.back().name;
            residue.entity_type = gemmi::EntityType::Polymer;
            residue.label_seq = static_cast<int>(chains.back().residues.size());
            residue.seqid = {atom.residue_number, atom.insertion_code.empty() ? ' ' : atom.insertion_code[0]};
        }
        gemmi::Atom& added = chains.back().residues.back().atoms.emplace_back();
        added.name = atom.name;
        added.element = gemmi::Element(atom.element);
        added.b_iso = 0;
        before = &atom;
    }
    const auto place = [](const std::vector<Vec3>& points, gemmi::Model& model) {
        auto point = points.begin();
        for (const gemmi::CRA site : model.all()) {
            site.atom->pos = gemmi::Position(angstroms * point->x, angstroms * point->y, angstroms * point->z);
            ++point;
        }
    };
    place(models.front(), structure.models.front());
    gemmi::setup_entities(structure);
    structure.models.resize(models.size(), gemmi::Model(structure.models.front()));
    for (size_t k = 0; k < models.size(); ++k) {
        structure.models[k].num = static_cast<int>(k + 1);
        place(models[k], structure.models[k]);
    }
    return structure;
}

std::unique_ptr<Source> open_structure(const fs::path& path) {
    static const ReadOptions quiet;
    const Probe probe(path);
    for (const Format& format : {mmcif_format(), gro_format()}) {
        if (format.matches(probe)) return format.open(probe, quiet);
    }
    return pdb_format().open(probe, quiet);
}

/// Such as MW or EPW of a four-site water, or a lone pair.
bool is_virtual_site(const Atom& atom) {
    return atom.name.starts_with('M') || atom.name.starts_with("EP") || atom.name.starts_with("LP");
}

}  // namespace

Molecule read_structure(const fs::path& path) {
    Molecule molecule = *open_structure(path)->next_run().value_or(RunFacts{}).molecule;
    for (size_t i = 0; i < molecule.size(); ++i) {
        const Atom& atom = molecule.atoms[i];
        if ((atom.element != unknown_element || is_virtual_site(atom)) && is_finite(molecule.structure[i])) continue;
        refuse_input(
            path,
            fmt::format("expected a PDB, mmCIF or .gro structure, found no element or no position for {}",
                        molecule.describe(i)),
            "in PDB, the position is in columns 31 to 54 and the element in 77 and 78; in .gro, the name gives "
            "the element");
    }
    return molecule;
}

Box read_structure_box(const fs::path& path) {
    const auto [frame, facts] = read_first_frame(*open_structure(path));
    return scaled_box(frame.box, facts.units.value_or(Units{}).length);
}

std::shared_ptr<const Molecule> find_molecule(const fs::path& path) {
    const Probe probe(path);
    const ReadOptions quiet;
    const Format* format = probe.npz ? nullptr : find_format(probe);
    return format == nullptr ? nullptr : format->open(probe, quiet)->next_run().value_or(RunFacts{}).molecule;
}

Molecule read_molecule(const fs::path& structure, const fs::path& system) {
    Molecule molecule = read_structure(structure);
    molecule.system = read_file(system);
    return molecule;
}

std::string as_pdb(const Molecule& molecule, std::span<const std::vector<Vec3>> models, const Box& box) {
    const auto fits = [](Vec3 at) {
        return is_finite(at) && std::min({at.x, at.y, at.z}) > -99.99F && std::max({at.x, at.y, at.z}) < 999.99F;
    };
    for (size_t frame = 0; frame < models.size(); ++frame) {
        const auto stray = std::ranges::find_if_not(models[frame], fits);
        if (stray == models[frame].end()) continue;
        throw Error(
            Fault::input,
            fmt::format(
                "frame {}, {}: expected a position from -100 to 1000 nm, which PDB's columns hold, found ({}, {}, {})",
                frame, molecule.describe(static_cast<size_t>(stray - models[frame].begin())), stray->x, stray->y,
                stray->z),
            "export to .cif");
    }
    const auto too_long = std::ranges::find_if(molecule.atoms, [](const Atom& atom) { return atom.chain.size() > 2; });
    if (too_long != molecule.atoms.end()) {
        throw Error(Fault::input,
                    fmt::format("expected a chain of one or two letters, which PDB's columns hold, found '{}'",
                                too_long->chain),
                    "export to .cif");
    }
    gemmi::PdbWriteOptions options = gemmi::PdbWriteOptions::minimal();
    options.cryst1_record = box.repeats();
    options.end_record = true;
    return gemmi::make_pdb_string(to_gemmi(molecule, models, box), options);
}

std::string as_mmcif(const Molecule& molecule, std::span<const std::vector<Vec3>> models, const Box& box) {
    gemmi::MmcifOutputGroups groups(false);
    groups.block_name = groups.entry = groups.entity = groups.atoms = groups.group_pdb = groups.auth_all = true;
    groups.cell = box.repeats();
    std::ostringstream text;
    gemmi::cif::write_cif_to_stream(text, gemmi::make_mmcif_document(to_gemmi(molecule, models, box), groups));
    return text.str();
}

}  // namespace mote
