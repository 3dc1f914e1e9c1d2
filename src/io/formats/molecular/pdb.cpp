#include <fmt/format.h>

#include <gemmi/resinfo.hpp>

#include "io/formats/molecular/atoms.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/model_run.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"

// The columns are read here, since Gemmi's reader regroups atoms by residue, stops at the first END, and takes a
// coordinate that is no number for 0.
namespace mote {
namespace {

constexpr size_t position_begin = 30, position_end = 54;

bool is_atom(std::string_view line) { return line.starts_with("ATOM") || line.starts_with("HETATM"); }

/// Whether z runs on into the occupancy, as it does when a number before it was too long for its columns.
bool overruns(std::string_view line) {
    const std::string_view after = line.substr(position_end, 4);
    return after.find_first_of("0123456789") == 0 && after.find('.') == std::string_view::npos;
}

/// Past 9999, writers go on in hybrid-36, in hex from A000 (OpenMM), in plain hex (VMD) or with stars. The same four
/// letters can mean several numbers, so the scheme that continues the count is taken.
class ResidueNumbers {
public:
    int of(std::string_view text, std::string_view atom) {
        const bool stars = text.starts_with('*');
        if (text == text_ && !(stars && atom == first_atom_)) return number_;
        text_ = text;
        first_atom_ = atom;
        return number_ = stars ? number_ + 1 : decode(text);
    }

private:
    static std::array<std::optional<int>, 4> readings(std::string_view text) {
        const auto hex = word_as<int>(text, 16), base36 = word_as<int>(text, 36);
        const bool letter = text.size() == 4 && text[0] >= 'A';
        const int lower_case_block = letter && text[0] >= 'a' ? 26 * 36 * 36 * 36 : 0;
        return {
            word_as<int>(text),
            letter && base36 ? std::optional(*base36 - 10 * 36 * 36 * 36 + 10'000 + lower_case_block) : std::nullopt,
            letter && hex ? std::optional(*hex - 0xA000 + 10'000) : std::nullopt, hex};
    }

    int decode(std::string_view text) {
        const auto found = readings(text);
        if (number_ < 9999 || found[scheme_].value_or(0) < 10'000) scheme_ = 0;
        for (size_t k = 0; k < found.size() && number_ >= 9999 && found[scheme_] != number_ + 1; ++k) {
            if (found[k] == number_ + 1) scheme_ = k;
        }
        for (size_t k = 0; k < found.size() && !found[scheme_]; ++k) scheme_ = k;
        return found[scheme_].value_or(0);
    }

    std::string text_, first_atom_;
    int number_ = 0;
    size_t scheme_ = 0;
};

/// Column 21 is the end of a residue such as TIP3, or the start of a chain of two letters.
size_t residue_width(std::string_view line) {
    if (line[20] == ' ' || line[21] == ' ') return 4;
    return gemmi::find_tabulated_residue(std::string(columns_of(line, 17, 3))).found() ? 3 : 4;
}

Atom atom_of_line(std::string_view line, ResidueNumbers& numbers) {
    const size_t width = residue_width(line);
    Atom atom;
    atom.name = columns_of(line, 12, 4);
    atom.residue = columns_of(line, 17, width);
    atom.chain = columns_of(line, 17 + width, 5 - width);
    atom.residue_number = numbers.of(columns_of(line, 22, 4), atom.name);
    atom.insertion_code = columns_of(line, 26, 1);
    const std::string_view symbol = columns_of(line, 76, 2);  // old files number their lines here
    const bool stated = !symbol.empty() && symbol.find_first_of("0123456789") == std::string_view::npos;
    atom.element = stated ? element_of_symbol(symbol) : element_of_name(atom.name, atom.residue, line[12] < 'A');
    return atom;
}

class PdbRun final : public ModelRun {
public:
    using ModelRun::ModelRun;

private:
    bool next_model(StructureModel& model) override {
        ResidueNumbers numbers;
        while (const auto line = stream.line()) {
            if (is_atom(*line)) {
                if (line->size() < position_end && !stream.line_ended()) return end_of_file(model, true);
                if (model.atoms.empty()) begin(model.frame);
                add_atom(*line, numbers, model);
            } else if (line->starts_with("END") || line->starts_with("MODEL")) {
                if (model.atoms.empty() || line->starts_with("ENDROOT") || line->starts_with("ENDBRANCH")) continue;
                last_size_ = model.atoms.size();
                return true;
            } else {
                read_header(*line);
            }
        }
        return end_of_file(model, stream.cut_short() || (!model.atoms.empty() && model.atoms.size() < last_size_));
    }

    bool end_of_file(const StructureModel& model, bool cut_short) {
        if (cut_short && !std::exchange(ended_, true)) drop_last_model(model.atoms.size());
        return !cut_short && !model.atoms.empty();
    }

    void begin(Frame& frame) {
        frame.box = box_;
        frame.time = std::exchange(time_, {});
    }

    void add_atom(std::string_view line, ResidueNumbers& numbers, StructureModel& model) const {
        const auto position = vector_in_columns(line, position_begin, 8);
        if (line.size() < position_end || !position || overruns(line)) {
            stream.fail(fmt::format("expected a position of three numbers in columns 31 to 54, found {:?}",
                                    columns_of(line, position_begin, 28)),
                        "a number may have overrun its columns, as when a run diverges; write mmCIF or DCD instead");
        }
        if (model.atoms.size() == most_rows) stream.fail("found too many atoms in one model", "end each with ENDMDL");
        model.add(atom_of_line(line, numbers), line[16], *position);
    }

    void read_header(std::string_view line) {
        if (line.starts_with("CRYST1")) {
            const auto lengths = vector_in_columns(line, 6, 9);
            if (!lengths) options.warn(label + ": CRYST1 has no three lengths in columns 7 to 33, and is left out");
            box_ = box_of_cell(lengths.value_or(Vec3{}), vector_in_columns(line, 33, 7).value_or(Vec3{}));
        }
        if (line.starts_with("EXPDTA") && line.find("NMR") != std::string_view::npos) from_nmr = true;
        if (line.starts_with("TITLE")) time_ = time_in_title(line);
    }

    Box box_;
    std::optional<double> time_;
    size_t last_size_ = 0;
    bool ended_ = false;
};

bool is_pdb(const Probe& probe) {
    const std::string_view text = probe.text;
    for (const std::string_view record : {"\nATOM ", "\nHETATM"}) {
        const size_t found = text.starts_with(record.substr(1)) ? 0 : text.find(record);
        if (found == std::string_view::npos) continue;
        const std::string_view line = nth_line(trimmed(text.substr(found, 100)), 0);
        if (line.size() >= position_end && line.substr(position_begin, 8).find_first_of(".*nN") < 8) return true;
    }
    // The remarks of a deposited file can outlast the probe.
    return (text.starts_with("HEADER ") || text.starts_with("REMARK ") || text.starts_with("TITLE  ")) &&
           text.find("\nREMARK ") != std::string_view::npos;
}

}  // namespace

Format pdb_format() { return {"PDB", is_pdb, open_as<PdbRun>, true}; }

}  // namespace mote
