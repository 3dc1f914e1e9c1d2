#include "io/formats/solver/delimited.hpp"

#include <fmt/format.h>

#include <numeric>

#include "io/formats/input_stream.hpp"
#include "io/formats/scanning.hpp"

namespace mote {
namespace {

constexpr size_t sample_bytes = 1U << 16U, longest_quote = 1U << 16U, most_cells = 10'000'000;

/// Where the quote that `text` starts with ends.
size_t closing_quote(std::string_view text) {
    size_t at = text.find(text[0], 1);
    while (at != nowhere && at + 1 < text.size() && text[at + 1] == text[0]) at = text.find(text[0], at + 2);
    return at;
}

}  // namespace

bool is_comment(std::string_view line) {
    if (is_bare_label(line)) return true;
    line = take_word(line);
    for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
        if (line.starts_with(error)) return false;
    }
    return line.starts_with('#') || line.starts_with('%') || line.starts_with("//");
}

std::string unescaped(std::string_view cell) {
    std::string text;
    for (size_t at = 0; at < cell.size(); at += cell.substr(at, 2) == "\"\"" ? 2 : 1) text += cell[at];
    return text;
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

RowReader::RowReader(InputStream& stream, const Dialect& dialect)
    : stream_(stream), delimiter_(dialect.delimiter), header_lines_(dialect.header_lines) {
    stream_.decode_text();
    for (size_t line = 0; line < dialect.first_row; ++line) gap_.read_label(stream_.line().value_or(""));
}

bool RowReader::next() {
    if (!cells_.empty()) gap_ = {};
    for (cells_.clear();; ++gap_.lines) {
        const auto line = stream_.line();
        if (!line) return false;
        if (pass_over(*line)) continue;
        width_ = split_cells(*line, delimiter_, cells_);
        const auto open = [](std::string_view cell) { return cell.starts_with('"') && closing_quote(cell) == nowhere; };
        if (std::ranges::any_of(cells_, open) && std::ranges::count(*line, '"') % 2 == 1) {
            width_ = split_cells(with_quoted_lines(*line), delimiter_, cells_);
        }
        if (!cells_.empty()) {
            open_ended_ = !stream_.line_ended() && std::to_address(cells_.back().end()) == std::to_address(line->end());
            return true;
        }
        ++gap_.empty_lines;
    }
}

bool RowReader::pass_over(std::string_view line) {
    if (std::ranges::count(header_lines_, line) > 0) {
        gap_.header = true;
    } else if (is_comment(line)) {
        gap_.read_label(line);
    } else {
        return line == "\x1a";  // DOS ends text with Ctrl-Z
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

TextTable read_text_table(const fs::path& path) {
    InputStream stream(path);
    stream.decode_text();
    const std::string_view start = stream.peek(sample_bytes);
    if (start.find('\0') != nowhere) stream.fail("expected a table as text, found binary content", "save it as CSV");
    TextTable table{path, find_any_dialect(start), {}};
    if (!table.dialect.names.empty()) table.rows.push_back(table.dialect.names);
    size_t cells = 0;
    for (RowReader rows(stream, table.dialect); rows.next();) {
        cells += rows.cells().size();
        if (cells > most_cells) stream.fail("the table is too large", "check that it is the right file");
        std::ranges::transform(rows.cells(), std::back_inserter(table.rows.emplace_back()), unescaped);
    }
    return table;
}

void TextTable::respell_numbers(std::span<const size_t> columns) {
    if (rows.empty()) return;
    NumberStyle style(dialect.delimiter, dialect.has_position, rows[0].size());
    const auto each_cell = [&](const auto& visit) {
        for (size_t row = 1; row < rows.size(); ++row) {
            for (const size_t column : columns) {
                if (column < rows[row].size()) visit(row, column);
            }
        }
    };
    each_cell([&](size_t row, size_t column) { style.survey(rows[row][column], column); });
    each_cell([&](size_t row, size_t column) {
        const auto [value, problem] = style.read(rows[row][column], column);
        if (value) rows[row][column] = fmt::format("{}", *value);
        if (problem.empty()) return;
        refuse_input(path, fmt::format("row {}, column '{}': {}", row, rows[0][column], problem), NumberStyle::remedy);
    });
}

std::vector<std::vector<std::string>> read_cells(const fs::path& path) {
    TextTable table = read_text_table(path);
    std::vector<size_t> columns(table.rows.empty() ? 0 : table.rows[0].size());
    std::iota(columns.begin(), columns.end(), 0);
    table.respell_numbers(columns);
    return std::move(table.rows);
}

}  // namespace mote
