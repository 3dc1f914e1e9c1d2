#include <fmt/format.h>

#include <gemmi/read_cif.hpp>

#include "io/formats/molecular/atoms.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/model_run.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"

// Gemmi parses the text. The rows of _atom_site are taken as they come, since its Structure would regroup them.
namespace mote {
namespace {

namespace cif = gemmi::cif;

constexpr size_t most_bytes = 1U << 30U;

enum Column : uint8_t {
    x,
    y,
    z,
    auth_atom,
    label_atom,
    auth_comp,
    label_comp,
    auth_asym,
    label_asym,
    auth_seq,
    label_seq,
    symbol,
    alternate,
    insertion,
    model_number
};
const std::vector<std::string> column_tags{
    "Cartn_x",       "?Cartn_y",       "?Cartn_z",      "?auth_atom_id",      "?label_atom_id",
    "?auth_comp_id", "?label_comp_id", "?auth_asym_id", "?label_asym_id",     "?auth_seq_id",
    "?label_seq_id", "?type_symbol",   "?label_alt_id", "?pdbx_PDB_ins_code", "?pdbx_PDB_model_num"};

/// Without its uncertainty, as in 12.3(4).
std::optional<float> number_of(std::string_view text) { return word_as<float>(text.substr(0, text.find('('))); }

/// The first of these columns that has a value.
std::string text_of(const cif::Table::Row& row, std::initializer_list<Column> columns) {
    for (const Column column : columns) {
        if (row.has2(column)) return row.str(column);
    }
    return "";
}

Atom label_of(const cif::Table::Row& row) {
    Atom atom;
    atom.name = text_of(row, {auth_atom, label_atom, symbol});
    atom.residue = text_of(row, {auth_comp, label_comp});
    atom.chain = text_of(row, {auth_asym, label_asym});
    atom.residue_number = word_as<int>(text_of(row, {auth_seq, label_seq})).value_or(0);
    atom.insertion_code = text_of(row, {insertion});
    atom.element = row.has2(symbol) ? element_of_symbol(row.str(symbol)) : element_of_name(atom.name, atom.residue);
    return atom;
}

Box box_of(cif::Block& block) {
    const auto three = [&](const std::vector<std::string>& tags) {
        cif::Table table = block.find("_cell.", tags);
        Vec3 values;
        for (size_t k = 0; k < 3 && table.length() > 0; ++k) values[k] = number_of(table[0][k]).value_or(0);
        return values;
    };
    return box_of_cell(three({"length_a", "length_b", "length_c"}),
                       three({"angle_alpha", "angle_beta", "angle_gamma"}));
}

class MmcifRun final : public ModelRun {
public:
    MmcifRun(const Probe& probe, const ReadOptions& options)
        : ModelRun(probe, options),
          document_(parse()),
          sites_(find_sites()),
          rows_(sites_.length()),
          box_(box_of(sites_.bloc)) {
        for (const std::string& method : sites_.bloc.find_values("_exptl.method"))
            from_nmr = from_nmr || method.find("NMR") != std::string::npos;
    }

    double progress() const override { return static_cast<double>(row_) / static_cast<double>(rows_); }

private:
    cif::Document parse() {
        std::string text;
        size_t whole_lines = 0;
        while (const auto line = stream.line()) {
            text.append(*line).push_back('\n');
            if (stream.line_ended()) whole_lines = text.size();
            if (text.size() > most_bytes)
                refuse_input(label, "expected mmCIF of up to 1 GB, found more", "convert it to DCD or XTC");
        }
        cut_short_ = stream.cut_short();
        for (size_t size = text.size();; size = whole_lines) {
            try {
                return gemmi::read_cif_from_memory(text.data(), size, "line", 0);
            } catch (const std::exception& error) {
                if (size == whole_lines)
                    refuse_input(label, fmt::format("expected mmCIF, found a fault: {}", error.what()),
                                 "check that the file is whole");
                cut_short_ = true;  // perhaps in the middle of a row
            }
        }
    }

    cif::Table find_sites() {
        for (cif::Block& block : document_.blocks) {
            cif::Table sites = block.find("_atom_site.", column_tags);
            if (sites.length() > 0 && sites.has_column(y) && sites.has_column(z)) return sites;
        }
        refuse_input(label, "expected atoms with _atom_site.Cartn_x, Cartn_y and Cartn_z, found none",
                     "for a crystal in fractional coordinates, 'gemmi convert' or ASE writes PDB or XYZ");
    }

    Vec3 position_of(const cif::Table::Row& row) const {
        Vec3 position;
        for (const Column axis : {x, y, z}) {
            const auto value = number_of(row[axis]);
            if (!value) {
                refuse_input(
                    label, fmt::format("row {} of _atom_site: expected a coordinate, found {:?}", row_ + 1, row[axis]),
                    "correct or remove that row");
            }
            position[axis] = *value;
        }
        return position;
    }

    bool next_model(StructureModel& model) override {
        if (row_ == rows_) return false;
        const auto current = [&] { return sites_[static_cast<int>(row_)]; };
        const std::string number = text_of(current(), {model_number});
        for (; row_ < rows_ && text_of(current(), {model_number}) == number; ++row_) {
            model.add(label_of(current()), (text_of(current(), {alternate}) + ' ').front(), position_of(current()));
        }
        model.frame.box = box_;
        const bool whole = !cut_short_ || row_ < rows_ || model.atoms.size() == last_size_;
        if (!whole) drop_last_model(model.atoms.size());
        last_size_ = model.atoms.size();
        return whole;
    }

    bool cut_short_ = false;
    cif::Document document_;
    cif::Table sites_;
    size_t rows_, row_ = 0, last_size_ = 0;
    Box box_;
};

bool is_mmcif(const Probe& probe) {
    std::string_view text = trimmed(probe.text);
    while (text.starts_with('#')) text = trimmed(text.substr(nth_line(text, 0).size()));
    return lower_case(text.substr(0, 5)) == "data_" &&
           (text.find("\n_") != std::string_view::npos || text.find("loop_") != std::string_view::npos);
}

}  // namespace

Format mmcif_format() { return {"mmCIF", is_mmcif, open_as<MmcifRun>, true}; }

}  // namespace mote
