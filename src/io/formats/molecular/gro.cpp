#include <fmt/format.h>

#include <cctype>
#include <gemmi/resinfo.hpp>

#include "io/formats/molecular/atoms.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/model_run.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"

// GROMACS's .gro, in nm and ps. A frame is a title, the number of atoms, a line for each, and the box. An atom has its
// residue's number and name and its own name and number in five columns each, then a position and perhaps a velocity.
// The distance between two decimal points gives the width of those numbers.
namespace mote {
namespace {

constexpr size_t gro_labels = 20;  // columns before the position
constexpr const char* check_gro_count = "check the number of atoms on the frame's second line";

std::optional<size_t> gro_count(std::string_view line) {
    line = trimmed(line);
    return word_as<size_t>(line.substr(0, line.find_first_of(" \t")));
}

/// Nothing unless the line has all their columns.
std::optional<Vec3> gro_vector(std::string_view line, size_t begin, size_t width) {
    return line.size() >= begin + 3 * width ? vector_in_columns(line, begin, width) : std::nullopt;
}

/// In the order xx yy zz, and for a triclinic box xy xz yx yz zx zy, where the first letter is the edge.
std::optional<Box> gro_box(std::span<const std::string_view> words) {
    if (words.size() != 3 && words.size() != 9) return std::nullopt;
    std::array<float, 9> n{};
    for (size_t k = 0; k < words.size(); ++k) {
        const auto value = word_as<float>(words[k]);
        if (!value) return std::nullopt;
        n[k] = *value;
    }
    return box_of_edges({{{n[0], n[3], n[4]}, {n[5], n[1], n[6]}, {n[7], n[8], n[2]}}});
}

/// The file has no elements. Names such as MN1 and MCB1 in an amino acid are virtual sites, and no metals.
std::string gro_element(const Atom& atom) {
    const bool site = atom.name.starts_with('M') && gemmi::find_tabulated_residue(atom.residue).is_amino_acid();
    if (site) return std::string(unknown_element);
    return element_of_name(atom.name, atom.residue == "ION" ? atom.name : atom.residue);
}

/// Residue numbers wrap after 99,999. The file has no chains, so one begins wherever the numbers start again.
void continue_residue_numbers(std::vector<Atom>& atoms) {
    constexpr int wrap = 100'000;
    int last = atoms.front().residue_number, offset = 0, chain = 0;
    for (Atom& atom : atoms) {
        if (last == wrap - 1 && atom.residue_number == 0) {
            offset += wrap;
        } else if (atom.residue_number < last) {
            offset = 0;
            ++chain;
        }
        last = std::exchange(atom.residue_number, atom.residue_number + offset);
        atom.chain = static_cast<char>('A' + chain % 26);
    }
}

class GroRun final : public ModelRun {
public:
    GroRun(const Probe& probe, const ReadOptions& options) : ModelRun(probe, options, nanometre_units) {}

private:
    bool next_model(StructureModel& model) override {
        const std::optional<size_t> count = read_header(model.frame);
        if (!count) return false;
        bool any_velocity = false;
        while (model.atoms.size() < *count) {
            const auto line = stream.line();
            if (!line || !stream.line_ended()) return cut_short(model.atoms.size());
            any_velocity = add_atom(*line, *count, model) || any_velocity;
        }
        if (!read_box(*count, model.frame)) return cut_short(*count);
        if (any_velocity && model.frame.velocity.size() != *count) {
            options.warn(label + ": only some atoms have a velocity that can be read, so all are left out");
            model.frame.velocity.clear();
        }
        continue_residue_numbers(model.atoms);
        return true;
    }

    bool cut_short(size_t atoms) const {
        drop_last_model(atoms);
        return false;
    }

    /// The number of atoms, or nothing at the end. A title may be blank, and so may the lines between frames.
    std::optional<size_t> read_header(Frame& frame) {
        std::optional<std::string> title;
        while (const auto line = stream.line()) {
            if (!stream.line_ended() && !trimmed(*line).empty()) {
                title = *line;
                break;
            }
            const std::optional<size_t> count = gro_count(*line);
            if (title && count > 0U && count <= most_rows) {
                frame.time = time_in_title(*title);
                return count;
            }
            if (title && !title->empty()) {
                stream.fail(fmt::format("expected a number of atoms from 1 to {} after the title, found {:?}",
                                        most_rows, line->substr(0, 60)),
                            "a .gro frame is a title, that number, a line for each atom, and the box");
            }
            title = trimmed(*line);
        }
        if (stream.cut_short() || (title && !title->empty())) drop_last_model(0);
        return std::nullopt;
    }

    /// Returns whether more than a comment follows the position.
    bool add_atom(std::string_view line, size_t count, StructureModel& model) {
        if (model.atoms.empty()) read_width(line);
        const auto number = word_as<int>(columns_of(line, 0, 5));
        const auto position = gro_vector(line, gro_labels, width_);
        const std::string_view rest = line.substr(std::min(gro_labels + 3 * width_, line.size()));
        const auto velocity = gro_vector(rest, 0, width_);
        const bool overruns = !velocity && rest.find_first_of("0123456789") == 0;
        if (!number || !position || overruns) {
            stream.fail(fmt::format("expected atom {} of {}, with a residue number in columns 1 to 5 and a position "
                                    "in columns 21 to {}, found {:?}",
                                    model.atoms.size() + 1, count, gro_labels + 3 * width_, line.substr(0, 80)),
                        fmt::format("{}, and that no number overran its columns", check_gro_count));
        }
        Atom atom{std::string(columns_of(line, 10, 5)), "", std::string(columns_of(line, 5, 5)), "", *number, ""};
        atom.element = gro_element(atom);
        model.add(std::move(atom), ' ', *position);
        if (velocity) model.frame.velocity.push_back(*velocity);
        return trimmed(rest).find_first_not_of(";#") == 0;
    }

    /// A line with NaN in it keeps the last width.
    void read_width(std::string_view line) {
        const size_t first = line.find('.', gro_labels), second = line.find('.', first + 1);
        if (first == std::string_view::npos || second == std::string_view::npos) return;
        if (first - gro_labels < second - first && line.find('.', second + 1) == 2 * second - first)
            width_ = second - first;
    }

    /// False if the file ends before the box does.
    bool read_box(size_t count, Frame& frame) {
        const auto line = stream.line();
        if (!line) return false;
        const auto words = split_words(*line);
        const auto box = gro_box(words);
        const bool whole =
            box && words.size() >= box_numbers_ && decimals_of(words.back()) >= decimals_of(words.front());
        if (!stream.line_ended() && !whole) return false;
        if (!box) {
            stream.fail(
                fmt::format("expected a box of 3 or 9 numbers after {} atoms, found {:?}", count, line->substr(0, 80)),
                check_gro_count);
        }
        box_numbers_ = words.size();
        frame.box = *box;
        return true;
    }

    size_t width_ = 8, box_numbers_ = 3;
};

/// The ending helps a damaged file to its own error, where it would else be read as a table.
bool is_gro(const Probe& probe) {
    if (!gro_count(nth_line(probe.text, 1))) return false;
    const std::string_view line = nth_line(probe.text, 2);
    const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
    return probe.path.extension() == ".gro" ||
           (word_as<int>(columns_of(line, 0, 5)) && std::ranges::any_of(columns_of(line, 5, 10), is_letter) &&
            word_as<int>(columns_of(line, 15, 5)) && line.find('.') > gro_labels && line.size() > gro_labels);
}

}  // namespace

Format gro_format() { return {"GROMACS gro", is_gro, open_as<GroRun>, true}; }

}  // namespace mote
