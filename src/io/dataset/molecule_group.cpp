#include "io/dataset/molecule_group.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mote {
namespace {

struct Label {
    const char* array;
    std::string Atom::* member;
    bool required;
};

constexpr std::array<Label, 5> labels{{{"name", &Atom::name, true},
                                       {"element", &Atom::element, true},
                                       {"residue", &Atom::residue, true},
                                       {"chain", &Atom::chain, false},
                                       {"insertion_code", &Atom::insertion_code, false}}};

}  // namespace

std::shared_ptr<const Molecule> read_molecule(const Hdf5Reader& file, const std::string& trajectory,
                                              const Scene& scene) {
    const std::string group = trajectory + "/molecule";
    if (!file.has(group) || !file.has(group + "/name")) return nullptr;
    if (scene.units != "md") {
        file.fail(group, fmt::format("expected units 'md' for a molecule, found '{}'", scene.units),
                  "convert the data to nm, ps and Da, and set the root's units");
    }
    const auto require_count = [&](const std::string& array, size_t found) {
        if (found == scene.size()) return;
        file.fail(array, fmt::format("expected {} values, found {}", scene.size(), found), "store one for each atom");
    };
    Molecule molecule{std::vector<Atom>(scene.size()), scene.topology.edges, scene.topology.rest, ""};
    for (const Label& label : labels) {
        const std::string array = group + "/" + label.array;
        if (!label.required && !file.has(array)) continue;
        const std::vector<std::string> values = file.strings(array);
        require_count(array, values.size());
        for (size_t i = 0; i < values.size(); ++i) molecule.atoms[i].*label.member = values[i];
    }
    const std::vector<double> numbers = file.doubles(group + "/residue_number");
    require_count(group + "/residue_number", numbers.size());
    for (size_t i = 0; i < numbers.size(); ++i) {
        if (!(std::abs(numbers[i]) < 1e9)) {
            file.fail(group + "/residue_number",
                      fmt::format("row {}: expected a whole number, found {}", i, numbers[i]), "correct the value");
        }
        molecule.atoms[i].residue_number = static_cast<int>(numbers[i]);
    }
    if (!file.has(group + "/system")) return std::make_shared<Molecule>(std::move(molecule));

    molecule.system = fmt::to_string(fmt::join(file.strings(group + "/system"), "\n"));
    molecule.substep = file.number(group, "substep").value_or(molecule.substep);
    if (!(molecule.substep >= 1e-4 * scene.dt)) {
        file.fail(group, fmt::format("attribute 'substep': expected a time in ps, found {}", molecule.substep),
                  "give the step of the integrator that made the data, such as 0.001");
    }
    if (scene.topology.empty()) {
        file.fail(trajectory, "expected the bonds of the molecule, found no topology/edges", "add them");
    }
    return std::make_shared<Molecule>(std::move(molecule));
}

void MoleculeWriter::write(HighFive::Group& trajectory, const Molecule& molecule) {
    if (molecule.atoms == last_.atoms && molecule.system == last_.system && molecule.substep == last_.substep) {
        trajectory.createHardLink("molecule", trajectory.getGroup(last_path_));
        return;
    }
    HighFive::Group group = trajectory.createGroup("molecule", untimed<HighFive::GroupCreateProps>());
    const auto put = [&](const char* name, const auto& values) {
        group.createDataSet(name, values, untimed<HighFive::DataSetCreateProps>());
    };
    const auto column = [&]<class T>(T Atom::* member) {
        std::vector<T> values(molecule.size());
        std::ranges::transform(molecule.atoms, values.begin(), member);
        return values;
    };
    for (const Label& label : labels) put(label.array, column(label.member));
    put("residue_number", column(&Atom::residue_number));
    if (!molecule.system.empty()) {
        put("system", molecule.system);
        group.createAttribute("substep", molecule.substep);
    }
    last_ = molecule;
    last_path_ = group.getPath();
}

}  // namespace mote
