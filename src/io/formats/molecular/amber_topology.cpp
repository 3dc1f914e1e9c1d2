#include <fmt/format.h>

#include "io/formats/molecular/atoms.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/text_run.hpp"

// Amber's prmtop: sections that begin with %FLAG NAME and %FORMAT(20a4), whose last number is the width of an entry.
namespace mote {
namespace {

/// A run with a molecule and no frame.
class AmberTopology final : public TextRun {
public:
    AmberTopology(const Probe& probe, const ReadOptions& options) : TextRun(probe, options) {
        std::vector<std::string>* section = nullptr;
        size_t width = 0;
        while (const auto line = stream.line()) {
            if (line->starts_with("%FLAG")) {
                const auto found = sections_.find(std::string(trimmed(line->substr(5))));
                section = found == sections_.end() ? nullptr : &found->second;
            } else if (line->starts_with("%FORMAT")) {
                const std::string_view rest =
                    line->substr(std::min(line->find_first_of("aAiI", 7), line->size() - 1) + 1);
                width = word_as<uint8_t>(rest.substr(0, rest.find(')'))).value_or(0);
            } else if (section != nullptr && !line->starts_with('%')) {
                for (size_t at = 0; !columns_of(*line, at, width).empty(); at += width)
                    section->emplace_back(columns_of(*line, at, width));
                if (section->size() > most_rows) stream.fail("found too many entries in a section", hint);
            }
        }
    }

private:
    static constexpr const char* hint = "the file is cut short or damaged; write it again with tleap or ParmEd";

    const std::vector<std::string>& entries(const std::string& flag, size_t count) const {
        const std::vector<std::string>& found = sections_.at(flag);
        if (found.size() != count)
            stream.fail(fmt::format("expected {} entries in {}, found {}", count, flag, found.size()), hint);
        return found;
    }

    size_t number(const std::string& flag, size_t index, size_t least, size_t most) const {
        const std::vector<std::string>& found = sections_.at(flag);
        const auto value = index < found.size() ? word_as<size_t>(found[index]) : std::nullopt;
        if (!value || *value < least || *value > most)
            stream.fail(fmt::format("entry {} of {}: expected a number from {} to {}", index + 1, flag, least, most),
                        hint);
        return *value;
    }

    std::vector<Atom> read_atoms() const {
        const auto& names = entries("ATOM_NAME", number("POINTERS", 0, 1, most_rows));
        const auto& residues = entries("RESIDUE_LABEL", number("POINTERS", 11, 1, names.size()));
        const auto& numbers = sections_.at("ATOMIC_NUMBER");
        std::vector<Atom> atoms;
        for (size_t k = 0; k < residues.size(); ++k) {
            const size_t next =
                k + 1 < residues.size() ? number("RESIDUE_POINTER", k + 1, 1, names.size()) - 1 : names.size();
            for (size_t i = atoms.size(); i < next; ++i) {
                const std::string element = i < numbers.size() ? element_of_number(word_as<int>(numbers[i]).value_or(0))
                                                               : element_of_name(names[i], residues[k]);
                atoms.push_back({names[i], element, residues[k], "", static_cast<int>(k + 1), ""});
            }
        }
        return atoms;
    }

    /// A bond is two offsets into an array of coordinates, and a type.
    void read_bonds(const std::string& flag, size_t pointer, Molecule& molecule) const {
        const size_t count = entries(flag, 3 * number("POINTERS", pointer, 0, most_rows)).size();
        const auto atom = [&](size_t k) {
            return static_cast<uint32_t>(number(flag, k, 0, 3 * molecule.size() - 1) / 3);
        };
        for (size_t k = 0; k < count; k += 3) {
            const Edge bond{std::min(atom(k), atom(k + 1)), std::max(atom(k), atom(k + 1))};
            const auto hydrogen = [&](uint32_t i) { return molecule.atoms[i].element == "H"; };
            // Rigid water has a bond between its hydrogens.
            if (molecule.size() == 2 || !std::ranges::all_of(bond, hydrogen)) molecule.bonds.push_back(bond);
        }
    }

    RunFacts facts() override {
        Molecule molecule;
        molecule.atoms = read_atoms();
        read_bonds("BONDS_INC_HYDROGEN", 2, molecule);
        read_bonds("BONDS_WITHOUT_HYDROGEN", 3, molecule);
        std::ranges::sort(molecule.bonds);
        run_facts.units = angstrom_units;
        run_facts.molecule = std::make_shared<Molecule>(std::move(molecule));
        return run_facts;
    }

    std::map<std::string, std::vector<std::string>> sections_{
        {"POINTERS", {}},        {"ATOM_NAME", {}},          {"ATOMIC_NUMBER", {}},         {"RESIDUE_LABEL", {}},
        {"RESIDUE_POINTER", {}}, {"BONDS_INC_HYDROGEN", {}}, {"BONDS_WITHOUT_HYDROGEN", {}}};
};

bool is_topology(const Probe& probe) { return probe.text.starts_with("%VERSION") || probe.text.starts_with("%FLAG"); }

}  // namespace

Format amber_topology_format() { return {"Amber topology", is_topology, open_as<AmberTopology>, true}; }

}  // namespace mote
