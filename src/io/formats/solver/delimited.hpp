#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/formats/solver/number_style.hpp"
#include "io/formats/solver/row_gap.hpp"

namespace mote {

class InputStream;

/// How a table is written.
struct Dialect {
    char delimiter = ',';            ///< a space stands for any run of blanks
    std::vector<std::string> names;  ///< empty if there is no header
    size_t first_row = 0;            ///< the number of lines before the data
    bool has_position = false;
    std::vector<std::string> header_lines{};  ///< the names and any units as written, which joined files repeat
};

/// From the start of a file. Nothing unless it holds a table with numbers and at least two columns.
std::optional<Dialect> find_dialect(std::string_view text);

/// The same, or else that of a table of words alone.
Dialect find_any_dialect(std::string_view text);

/// A row that starts with a spreadsheet's error value is none.
bool is_comment(std::string_view line);

/// A cell with its doubled quotes made single.
std::string unescaped(std::string_view cell);

/// The cells of a line, without empty ones at its end; the result counts those too. They point into `line`, and keep
/// doubled quotes.
size_t split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells);

/// The rows of a table, without comments, empty rows and repeated headers.
class RowReader {
public:
    /// Takes a stream at its start, and passes over the lines before the data.
    RowReader(InputStream& stream, const Dialect& dialect);

    /// False at the end. The cells last until the next call.
    bool next();
    const std::vector<std::string_view>& cells() const { return cells_; }

    /// With the empty cells at the end of the row.
    size_t width() const { return width_; }

    /// What came before this row.
    const RowGap& gap() const { return gap_; }

    /// Whether the last cell runs into the end of the file.
    bool open_ended() const { return open_ended_; }

private:
    bool pass_over(std::string_view line);
    std::string_view with_quoted_lines(std::string_view line);

    InputStream& stream_;
    char delimiter_;
    std::vector<std::string> header_lines_;
    RowGap gap_;
    bool open_ended_ = false;
    size_t width_ = 0;
    std::string joined_;
    std::vector<std::string_view> cells_;
};

/// A small table, held whole.
struct TextTable {
    std::filesystem::path path;
    Dialect dialect;

    /// From the header on. Cells come without their quotes and the spaces around them. A row may be shorter or longer
    /// than the header.
    std::vector<std::vector<std::string>> rows;

    /// Writes the numbers of these columns with a decimal point and no separators. Throws if one is ambiguous.
    void respell_numbers(std::span<const size_t> columns);
};

TextTable read_text_table(const std::filesystem::path& path);

/// Its rows, with all numbers respelled.
std::vector<std::vector<std::string>> read_cells(const std::filesystem::path& path);

}  // namespace mote
