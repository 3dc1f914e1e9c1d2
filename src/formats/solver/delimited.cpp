#include "formats/solver/delimited.hpp"

#include <tuple>

#include "formats/input_stream.hpp"
#include "formats/solver/columns.hpp"
#include "formats/solver/heading.hpp"
#include "formats/solver/scanning.hpp"

namespace mote {
namespace {

constexpr size_t most_title_lines = 200, sample_bytes = 1U << 16U, longest_quote = 1U << 16U, most_cells = 10'000'000;
constexpr std::string_view delimiters = "\t;,| ";

using Cells = std::vector<std::string_view>;

/// A row that starts with a spreadsheet's error value is none.
bool is_comment(std::string_view line) {
    line = take_word(line);
    for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
        if (line.starts_with(error)) return false;
    }
    return line.starts_with('#') || line.starts_with('%') || line.starts_with("//");
}

/// Where the quote that `text` starts with ends.
size_t closing_quote(std::string_view text) {
    size_t at = text.find(text[0], 1);
    while (at != nowhere && at + 1 < text.size() && text[at + 1] == text[0]) at = text.find(text[0], at + 2);
    return at;
}

std::string_view without_padding(std::string_view cell) {
    constexpr std::string_view hard_space = "\u00a0";
    while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
    while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
    while (cell.starts_with(hard_space)) cell.remove_prefix(hard_space.size());
    while (cell.ends_with(hard_space)) cell.remove_suffix(hard_space.size());
    return cell;
}

std::string unescaped(std::string_view cell) {
    std::string text;
    for (size_t at = 0; at < cell.size(); at += cell.substr(at, 2) == "\"\"" ? 2 : 1) text += cell[at];
    return text;
}

size_t count_numbers(const Cells& cells) {
    return std::ranges::count_if(cells, [](std::string_view cell) { return cell_number(cell).has_value(); });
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

/// Adds a row of units under the header to its names, if that is what the cells are.
bool add_units(const Cells& cells, std::vector<std::string>& names) {
    if (cells.size() > names.size() || count_numbers(cells) > 0) return false;
    Cells units;
    for (std::string_view cell : cells) {
        const bool bracketed = cell.size() > 1 && (cell.starts_with('[') || cell.starts_with('('));
        units.push_back(bracketed ? cell.substr(1, cell.size() - 2) : cell);
    }
    if (std::ranges::count_if(units, [](std::string_view unit) { return parse_unit(unit).has_value(); }) < 2)
        return false;
    for (size_t c = 0; c < units.size(); ++c) {
        if (!units[c].empty() && Heading(names[c]).unit.empty()) names[c].append(" [").append(units[c]).append("]");
    }
    return true;
}

/// The first lines of a file, as one delimiter splits them.
class Sample {
public:
    Sample(const Cells& lines, char delimiter) : lines_(lines), delimiter_(delimiter) {}

    /// Better headers compare greater.
    using Merit = std::tuple<bool, bool, size_t, bool>;

    /// A header has no number, and is followed by a row that has one.
    std::optional<std::pair<Merit, Dialect>> header_at(size_t line) const {
        Dialect dialect{delimiter_, names_in(lines_[line], delimiter_)};
        const size_t width = dialect.names.size();
        if (width < 2 ||
            std::ranges::any_of(dialect.names, [](const auto& name) { return cell_number(name).has_value(); }))
            return std::nullopt;
        dialect.first_row = line + 1;
        Cells row;
        size_t at = next_row(line + 1, row);
        const bool named = names_position(dialect.names);
        if (named && add_units(row, dialect.names)) next_row(dialect.first_row = at + 1, row);
        const size_t numbers = count_numbers(row);
        const bool sure = delimiter_ != ' ' && !is_comment(lines_[line]);
        const bool fits = row.size() == width || (sure && row.size() > 1 && row.size() < width);
        const bool alone = row.empty() && named && sure;  // a frame with no particle
        if (!alone && (numbers == 0 || !(fits || (named && row.size() > 1)))) return std::nullopt;
        dialect.has_position = named;
        return std::pair{Merit{named, row.size() == width, numbers, !is_comment(lines_[line])}, std::move(dialect)};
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
    static bool names_position(const std::vector<std::string>& names) {
        std::vector<Column> columns;
        columns.reserve(names.size());
        for (const std::string& name : names) columns.push_back({name});
        return has_position(columns);
    }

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

std::optional<double> cell_number(std::string_view cell) {
    if (const auto plain = parse_exactly<double>(cell)) return plain;
    std::string text(without_padding(cell));
    if (const size_t comma = text.find(','); comma != nowhere) text[comma] = '.';
    return parse_real(text);
}

size_t split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells) {
    cells.clear();
    const bool ends_empty = line.ends_with(delimiter);
    const auto ends_cell = [&](char letter) { return delimiter == ' ' ? is_blank(letter) : letter == delimiter; };
    while (!line.empty()) {
        while (!line.empty() && is_blank(line[0]) && (delimiter == ' ' || line[0] != delimiter)) line.remove_prefix(1);
        const size_t quote = line.starts_with('"') || line.starts_with('\'') ? closing_quote(line) : nowhere;
        const auto end = std::find_if(line.begin() + (quote == nowhere ? 0 : quote), line.end(), ends_cell);
        const std::string_view cell = without_padding({line.begin(), end});
        cells.push_back(quote != nowhere && cell.size() == quote + 1 ? without_padding(cell.substr(1, quote - 1))
                                                                     : cell);
        line = {end == line.end() ? end : end + 1, line.end()};
    }
    const size_t width = cells.size() + (ends_empty ? 1 : 0);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    return delimiter == ' ' ? cells.size() : width;
}

std::optional<Dialect> find_dialect(std::string_view text) {
    if (text.find('\0') != nowhere) return std::nullopt;
    const Cells lines = first_lines(text);
    std::optional<std::pair<Sample::Merit, Dialect>> best;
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

RowReader::RowReader(InputStream& stream, const Dialect& dialect) : stream_(stream), delimiter_(dialect.delimiter) {
    stream_.decode_text();
    for (size_t line = 0; line < dialect.first_row; ++line) stream_.line();
}

bool RowReader::next() {
    for (cells_.clear(); cells_.empty();) {
        const auto line = stream_.line();
        if (!line) return false;
        if (is_comment(*line) || *line == "\x1a") continue;  // DOS ends text with Ctrl-Z
        width_ = split_cells(*line, delimiter_, cells_);
        const auto open = [](std::string_view cell) { return cell.starts_with('"') && closing_quote(cell) == nowhere; };
        if (std::ranges::any_of(cells_, open) && std::ranges::count(*line, '"') % 2 == 1) {
            width_ = split_cells(with_quoted_lines(*line), delimiter_, cells_);
        }
    }
    return true;
}

std::string_view RowReader::with_quoted_lines(std::string_view line) {
    for (joined_ = line; std::ranges::count(joined_, '"') % 2 == 1;) {
        const auto more = stream_.line();
        if (!more || joined_.size() > longest_quote) {
            stream_.fail("expected a closing quote for " + excerpt(joined_) + ", found none",
                         "close or remove the quote");
        }
        joined_.append("\n").append(*more);
    }
    return joined_;
}

std::vector<std::vector<std::string>> read_cells(const std::filesystem::path& path) {
    InputStream stream(path);
    stream.decode_text();
    const std::string_view start = stream.peek(sample_bytes);
    if (start.find('\0') != nowhere) stream.fail("expected a table as text, found binary content", "save it as CSV");
    std::optional<Dialect> dialect = find_dialect(start);
    for (const char delimiter : delimiters) {
        if (!dialect) dialect = Sample(first_lines(start), delimiter).first_wide_row();
    }
    const Dialect found = dialect.value_or(Dialect{});
    std::vector<std::vector<std::string>> table;
    if (!found.names.empty()) table.push_back(found.names);
    size_t cells = 0;
    for (RowReader rows(stream, found); rows.next();) {
        cells += rows.cells().size();
        if (cells > most_cells) stream.fail("the table is too large", "check that it is the right file");
        std::ranges::transform(rows.cells(), std::back_inserter(table.emplace_back()), unescaped);
    }
    return table;
}

}  // namespace mote
