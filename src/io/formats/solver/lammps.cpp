#include <fmt/format.h>

#include "core/text.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/columns.hpp"
#include "io/formats/solver/lammps_geometry.hpp"
#include "io/formats/text_run.hpp"

namespace mote {
namespace {

using lammps::Cell;
using lammps::PositionStyle;

class LammpsDump final : public TextRun {
public:
    LammpsDump(const Probe& probe, const ReadOptions& options) : TextRun(probe, options) {
        start_with(LammpsDump::read_frame());
    }

private:
    /// What comes before the atoms of a frame.
    struct Header {
        std::optional<double> time;
        std::optional<int64_t> step, count;
        std::optional<Cell> cell;
    };

    /// Thrown where the file ends within a frame.
    struct Truncated {};

    RunFacts facts() override {
        if (!run_facts.units)
            options.note("the dump does not state its units; --source-units gives the style, such as real");
        return run_facts;
    }

    [[noreturn]] void fail(const std::string& expected, std::string_view found) const {
        if (!stream.line_ended()) throw Truncated{};
        stream.fail(fmt::format("expected {}, found {}", expected, excerpt(trimmed(found))),
                    "mote reads the text of 'dump atom' and 'dump custom'; mend or remove this frame");
    }

    std::optional<std::string_view> next_line() {
        for (auto line = stream.line(); line; line = stream.line()) {
            std::string_view rest = *line;
            if (const std::string_view word = take_word(rest); !word.empty() && word[0] != '#') return line;
        }
        return std::nullopt;
    }

    std::string_view line() {
        const auto line = next_line();
        if (!line) throw Truncated{};
        return *line;
    }

    template <class T>
    T single(const char* what) {
        const std::string_view text = trimmed(line());
        const auto value = parse_exactly<T>(text);
        if (!value || !std::isfinite(*value)) fail(what, text);
        return *value;
    }

    std::optional<Frame> read_frame() override {
        try {
            const auto first = next_line();
            if (!first && stream.cut_short()) throw Truncated{};
            if (!first) return std::nullopt;
            const Header header = read_header(*first);
            read_atoms(static_cast<size_t>(header.count.value_or(0)));
            ++frames_;
            return make(header);
        } catch (const Truncated&) {
            if (frames_ > 0) {
                options.warn(
                    fmt::format("{}: the dump is truncated in line {}, so the frame after the first {} is dropped",
                                label, stream.line_number(), frames_));
            }
            return std::nullopt;
        }
    }

    /// LAMMPS ends every line, though an editor may not. The last number is taken to have lost digits if it is
    /// shorter than all above it.
    void judge_open_end(std::string_view last, size_t shortest) const {
        if (stream.cut_short() || last.size() < shortest) throw Truncated{};
        options.warn(label + ": the last line has no line end, so its last number may be truncated");
    }

    Header read_header(std::string_view text) {
        for (Header header;; text = line()) {
            const std::string item = lower_case(trimmed(text));
            if (item.starts_with("item: atoms")) {
                if (!header.count || !header.cell) fail("NUMBER OF ATOMS and BOX BOUNDS first", text);
                read_names(trimmed(text).substr(11));
                return header;
            }
            if (item == "item: timestep") {
                header.step = single<int64_t>("a step");
            } else if (item == "item: time") {
                header.time = single<double>("a time");
            } else if (item == "item: number of atoms") {
                header.count = read_count();
            } else if (item.starts_with("item: box bounds")) {
                header.cell = read_cell(std::string_view(item).substr(16));
            } else if (item == "item: units") {
                const std::string_view style = line();
                run_facts.units = parse_units(style);
                if (!run_facts.units) fail("a style of units", style);
            } else {
                fail("ITEM: TIMESTEP, NUMBER OF ATOMS, BOX BOUNDS or ATOMS", text);
            }
        }
    }

    int64_t read_count() {
        const auto count = single<int64_t>("a number of atoms");
        if (count < 0 || std::cmp_greater(count, most_rows))
            fail(fmt::format("0 to {} atoms", most_rows), std::to_string(count));
        return count;
    }

    Cell read_cell(std::string_view flags) {
        const bool general = flags.find("abc") != std::string_view::npos;
        const size_t width = general ? 4 : (flags.find("xy") != std::string_view::npos ? 3 : 2);
        lammps::BoxLines lines{};
        for (auto& numbers : lines) {
            const std::string_view text = line();
            std::string_view rest = text;
            for (size_t k = 0; k < width; ++k) {
                numbers[k] = parse_real(take_word(rest)).value_or(NAN);
                if (!std::isfinite(numbers[k])) fail(fmt::format("{} numbers of the box", width), text);
            }
        }
        Cell cell = general ? Cell::from_edges(lines) : Cell::from_bounds(lines);
        for (size_t axis = 0; const std::string_view word : split_words(flags)) {
            if (axis < 3 && word.find_first_not_of("pfsm") == std::string_view::npos)
                cell.periodic[axis++] = word == "pp";
        }
        return cell;
    }

    void read_names(std::string_view text) {
        const std::vector<std::string_view> names = split_words(text);
        if (names.empty() || names.size() > most_columns)
            fail(fmt::format("1 to {} names of columns", most_columns), "");
        if (std::ranges::equal(names, names_)) return;
        names_.assign(names.begin(), names.end());
        style_ = PositionStyle(names_);
        values_.assign(names_.size(), {});
        layout_.reset();
    }

    static bool is_text(const std::string& name) { return name == "element" || name == "typelabel"; }

    void read_atoms(size_t count) {
        std::vector<uint8_t> text_columns(names_.size());
        std::ranges::transform(names_, text_columns.begin(), is_text);
        for (std::vector<double>& column : values_) column.clear();
        for (size_t row = 0, shortest = 0; row < count; ++row) {
            const std::string_view text = line();
            std::string_view rest = text, word;
            for (size_t c = 0; c < names_.size(); ++c) {
                word = take_word(rest);
                const auto value = text_columns[c] != 0 && !word.empty() ? 0 : parse_real(word);
                if (!value) fail(fmt::format("a number as '{}' of atom {} of {}", names_[c], row + 1, count), text);
                values_[c].push_back(*value);
            }
            if (!stream.line_ended() && rest.empty()) judge_open_end(word, shortest);
            if (!take_word(rest).empty()) fail(fmt::format("{} columns", names_.size()), text);
            shortest = row == 0 ? word.size() : std::min(shortest, word.size());
        }
    }

    Frame make(const Header& header) {
        Cell cell = header.cell.value_or(Cell{});
        const bool own =
            style_.axes[0] && style_.axes[1] && !options.columns.contains("x") && !options.columns.contains("position");
        std::vector<Column> columns;
        if (own) columns.push_back(Column::owning("position", 3, style_.positions(values_, cell)));
        if (own && !style_.axes[2]) cell.periodic[2] = false;
        for (size_t c = 0; c < names_.size(); ++c) {
            if (is_text(names_[c]) || (own && PositionStyle::includes(names_[c]))) continue;
            columns.push_back({names_[c], 1, std::span<const double>(values_[c])});
        }
        if (!layout_) layout_ = find_layout(columns, label, options);
        Frame frame = make_frame(*layout_, columns, label);
        frame.time = header.time;
        frame.step = header.step;
        frame.box = cell.box();
        return frame;
    }

    std::vector<std::string> names_;
    PositionStyle style_;
    std::optional<Layout> layout_;
    std::vector<std::vector<double>> values_;  ///< by column
    size_t frames_ = 0;
};

bool is_lammps_dump(const Probe& probe) {
    for (std::string_view text = probe.text; !text.empty();) {
        const std::string_view line = trimmed(take_line(text));
        if (!line.empty() && line[0] != '#') return lower_case(line.substr(0, 5)) == "item:";
    }
    return false;
}

}  // namespace

Format lammps_dump_format() { return {"LAMMPS dump", is_lammps_dump, open_as<LammpsDump>}; }

}  // namespace mote
