#include <fmt/format.h>

#include <tuple>

#include "core/text.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/columns.hpp"
#include "io/formats/solver/delimited.hpp"
#include "io/formats/solver/heading.hpp"

// Finding the delimiter and the header of a table.
namespace mote {
namespace {

constexpr size_t most_title_lines = 200;
constexpr std::string_view delimiters = "\t;,| ";

using Cells = std::vector<std::string_view>;

size_t count_numbers(const Cells& cells) {
    return std::ranges::count_if(cells, [](std::string_view cell) { return cell_number(cell).has_value(); });
}

bool names_position(const auto& names) {
    return has_position(transformed(names, [](const auto& name) { return Column{std::string(name)}; }));
}

/// A header may be a comment, as NumPy writes it. Between blanks, a unit in brackets belongs to the name before it.
std::vector<std::string> names_in(std::string_view line, char delimiter) {
    if (is_comment(line)) line.remove_prefix(std::min(line.find_first_not_of("#%/ "), line.size()));
    Cells cells;
    split_cells(line, delimiter, cells);
    std::vector<std::string> names;
    for (const std::string_view cell : cells) {
        if (delimiter == ' ' && !names.empty() && (cell.starts_with('[') || cell.starts_with('('))) {
            names.back().append(" ").append(cell);
        } else {
            names.push_back(unescaped(cell));
        }
    }
    return names;
}

/// From YADE's "#format x_y_z_r_matId". Its "attrs" stands for any number of columns, which a later comment may name.
std::vector<std::string> yade_names(std::string_view line, std::span<const std::string_view> comments, size_t width) {
    if (take_word(line) != "#format") return {};
    std::vector<std::string> names = names_in(take_word(line), '_');
    if (!names.empty() && names.back() == "attrs") {
        names.pop_back();
        for (const std::string_view comment : comments) {
            if (comment.starts_with("# x y z r ")) names = names_in(comment, ' ');
        }
        for (size_t k = 1; names.size() < width; ++k) names.push_back(fmt::format("attr{}", k));
    }
    std::ranges::replace(names, std::string("r"), std::string("radius"));
    return names;
}

bool is_bracketed(std::string_view cell) { return cell.size() > 1 && (cell.starts_with('[') || cell.starts_with('(')); }

/// Empty for what stands in place of a unit: dashes, a rule under the header, or a 1.
std::string_view unit_in(std::string_view cell) {
    if (is_bracketed(cell)) cell = trimmed(cell.substr(1, cell.size() - 2));
    const bool none =
        cell.find_first_not_of("-=_:/ ") == nowhere || cell == "\u2013" || cell == "\u2014" || cell == "1";
    return none ? "" : cell;
}

/// Whether the cells under a header are units. Under one that is `sure`, any words that are no header themselves are.
bool are_units(const Cells& cells, size_t width, bool named, bool sure) {
    const auto known = [](std::string_view cell) {
        return !cell_number(cell) && parse_unit(unit_in(cell)).has_value();
    };
    const auto decorated = [](std::string_view cell) { return unit_in(cell) != cell && cell != "1"; };
    const auto units = std::ranges::count_if(cells, known), ones = std::ranges::count(cells, "1");
    if (cells.empty() || cells.size() > width || std::cmp_greater(count_numbers(cells), ones)) return false;
    if (ones > 0) return named && units > ones;
    if (named) return units >= 2 || std::ranges::any_of(cells, decorated) || (sure && !names_position(cells));
    const bool unlabelled = unit_in(cells[0]).empty() || lower_case(cells[0]).starts_with("unit");
    return cells.size() > 1 && unlabelled && (units > 0 || std::ranges::any_of(cells, decorated));
}

void add_units(const Cells& cells, std::vector<std::string>& names) {
    for (size_t c = 0; c < cells.size(); ++c) {
        const std::string_view unit = unit_in(cells[c]);
        if (unit.empty() || lower_case(unit).starts_with("unit") || !Heading(names[c]).unit.empty()) continue;
        names[c].append(" [").append(unit).append("]");
    }
}

/// The first lines of a file, as one delimiter splits them.
class Sample {
public:
    Sample(const Cells& lines, char delimiter) : lines_(lines), delimiter_(delimiter) {}

    /// Better headers compare greater.
    using Score = std::tuple<bool, bool, size_t, bool>;

    /// A header has no number, and is followed by a row that has one.
    std::optional<std::pair<Score, Dialect>> header_at(size_t line) const {
        Cells row;
        const size_t at = next_row(line + 1, row);
        Dialect dialect{delimiter_, yade_names(lines_[line], std::span(lines_).first(at), row.size()), line + 1};
        if (dialect.names.empty()) dialect.names = names_in(lines_[line], delimiter_);
        const size_t width = dialect.names.size();
        if (width < 2 ||
            std::ranges::any_of(dialect.names, [](const auto& name) { return cell_number(name).has_value(); }))
            return std::nullopt;
        const bool named = names_position(dialect.names), sure = delimiter_ != ' ' && !is_comment(lines_[line]);
        dialect.header_lines.emplace_back(lines_[line]);
        if (are_units(row, width, named, sure || (!is_comment(lines_[line]) && row.size() == width))) {
            add_units(row, dialect.names);
            dialect.header_lines.emplace_back(lines_[at]);
            next_row(dialect.first_row = at + 1, row);
        }
        const size_t numbers = count_numbers(row);
        const bool fits = row.size() == width || (sure && row.size() > 1 && row.size() < width);
        const bool alone = row.empty() && named && sure;  // a frame with no particle
        if (!alone && (numbers == 0 || !(fits || (named && row.size() > 1)))) return std::nullopt;
        dialect.has_position = named;
        return std::pair{Score{named, row.size() == width, numbers, !is_comment(lines_[line])}, std::move(dialect)};
    }

    /// Without a header, a table is only numbers from its first row on.
    std::optional<Dialect> bare_numbers() const {
        std::optional<Dialect> dialect;
        size_t rows = 0;
        Cells row;
        for (size_t at = next_row(0, row); at < lines_.size() && rows < 3; at = next_row(at + 1, row)) {
            const bool numbers = row.size() > 1 && count_numbers(row) == row.size();
            if (dialect && !numbers) return std::nullopt;
            if (!dialect && numbers) dialect = Dialect{delimiter_, {}, at, row.size() <= 3};
            rows += numbers ? 1 : 0;
        }
        return dialect;
    }

    /// For a table of words alone.
    std::optional<Dialect> first_wide_row() const {
        Cells row;
        for (size_t at = next_row(0, row); at < lines_.size(); at = next_row(at + 1, row)) {
            if (row.size() > 1) return Dialect{delimiter_, {}, at};
        }
        return std::nullopt;
    }

private:
    size_t next_row(size_t line, Cells& row) const {
        for (row.clear(); line < lines_.size(); ++line) {
            if (!is_comment(lines_[line])) split_cells(lines_[line], delimiter_, row);
            if (!row.empty()) break;
        }
        return line;
    }

    const Cells& lines_;
    char delimiter_;
};

Cells first_lines(std::string_view text) {
    Cells lines;
    while (!text.empty() && lines.size() < most_title_lines + 3) lines.push_back(take_line(text));
    return lines;
}

}  // namespace

std::optional<Dialect> find_dialect(std::string_view text) {
    if (text.find('\0') != nowhere) return std::nullopt;
    const Cells lines = first_lines(text);
    std::optional<std::pair<Sample::Score, Dialect>> best;
    for (size_t line = 0; line < lines.size(); ++line) {
        for (const char delimiter : delimiters) {
            auto found = Sample(lines, delimiter).header_at(line);
            if (found && (!best || found->first > best->first)) best = std::move(found);
        }
        if (best && best->second.has_position) break;
    }
    if (best && best->second.has_position) return best->second;
    for (const char delimiter : delimiters) {
        auto bare = Sample(lines, delimiter).bare_numbers();
        if (bare && (!best || bare->first_row + 1 < best->second.first_row)) return bare;
    }
    return best ? std::optional(best->second) : std::nullopt;
}

Dialect find_any_dialect(std::string_view text) {
    std::optional<Dialect> dialect = find_dialect(text);
    for (const char delimiter : delimiters) {
        if (!dialect) dialect = Sample(first_lines(text), delimiter).first_wide_row();
    }
    return dialect.value_or(Dialect{});
}

}  // namespace mote
