#include "io/formats/solver/number_rows.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/formats/scanning.hpp"

namespace mote {
namespace {

bool is_missing(std::string_view cell) {
    const std::string word = lower_case(cell);
    return word.empty() || word == "na" || word == "n/a" || word == "#n/a" || word == "null" || word == "none";
}

}  // namespace

NumberRows::NumberRows(const Probe& probe, const Dialect& dialect, const ReadOptions& options)
    : label_(probe.path.string()),
      options_(options),
      stream_(probe.path),
      rows_(stream_, dialect),
      names_(dialect.names),
      style_(dialect.delimiter, true, most_columns),
      waiting_(rows_.next()) {
    for (size_t c = 0; dialect.names.empty() && c < rows_.cells().size(); ++c) names_.push_back(std::to_string(c + 1));
    for (const std::string& name : names_) columns.push_back({name});
    layout = find_layout(columns, probe.path.string(), dialect.names.empty() ? for_bare(probe, options) : options);
    ignore_text(options);
    survey_numbers(probe.text, dialect);
}

bool NumberRows::append_to(std::vector<std::vector<double>>& values) {
    while (std::exchange(waiting_, false) || rows_.next()) {
        const auto& cells = rows_.cells();
        if (std::ranges::equal(cells, names_)) continue;  // files that were joined
        cut_ = !stream_.line_ended() && (stream_.cut_short() || is_cut(cells));
        if (cut_) return false;
        require_width(cells);
        for (size_t c = 0; c < names_.size(); ++c) {
            values[c].push_back(c < cells.size() && !ignored_[c] ? number(cells[c], c) : NAN);
        }
        usual_cells_ = cells.size();
        ends_.add(cells.back());
        return true;
    }
    cut_ = cut_ || stream_.cut_short();
    return false;
}

ReadOptions NumberRows::for_bare(const Probe& probe, ReadOptions options) const {
    if (options.columns.contains("x")) return options;
    if (names_.size() > 3) {
        throw Error(Fault::usage,
                    fmt::format("{}: expected a header that names the columns, found {} columns of numbers",
                                probe.path.string(), names_.size()),
                    "add one, or name them by number: --column x=1 --column y=2 --column z=3");
    }
    for (size_t c = 0; c < names_.size(); ++c) options.columns.emplace(std::string(1, "xyz"[c]), names_[c]);
    options.note(fmt::format("the table has no header: its {} columns are taken as the position", names_.size()));
    return options;
}

void NumberRows::ignore_text(const ReadOptions& options) {
    const auto& cells = rows_.cells();
    for (const std::string& name : names_) ignored_.push_back(name.empty());
    std::erase_if(layout.fields, [&](const Quantity& field) {
        const size_t c = field.parts[0].column;
        if (!waiting_ || field.parts.size() > 1 || (c < cells.size() && cell_number(cells[c]))) return false;
        options.note(fmt::format("column '{}' is left out: it does not start with a number", field.name));
        ignored_[c] = true;
        return true;
    });
}

void NumberRows::survey_numbers(std::string_view text, const Dialect& dialect) {
    constexpr size_t rows_surveyed = 100;
    std::vector<std::string_view> cells;
    for (size_t number = 0; number < dialect.first_row + rows_surveyed; ++number) {
        const std::string_view line = take_line(text);
        if (number < dialect.first_row || is_comment(line)) continue;
        split_cells(line, dialect.delimiter, cells);
        for (size_t c = 0; c < std::min(cells.size(), names_.size()); ++c) {
            if (!ignored_[c]) style_.survey(cells[c], c);
        }
    }
}

bool NumberRows::is_cut(const std::vector<std::string_view>& cells) const {
    const size_t last = cells.size() - 1;
    if (cells.size() > names_.size() || usual_cells_ == 0) return false;
    if (cells.size() < usual_cells_) return !ignored_[usual_cells_ - 1];
    if (ignored_[last]) return false;
    if (!cell_number(cells[last])) return true;
    return rows_.open_ended() && ends_.is_cut(cells[last], label_, options_);
}

void NumberRows::require_width(const std::vector<std::string_view>& cells) const {
    if (rows_.width() >= names_.size() && cells.size() <= names_.size()) return;
    stream_.fail(
        fmt::format("expected {} cells, found {} in a row that starts with {}", names_.size(), cells.size(),
                    excerpt(cells[0])),
        cells.size() > names_.size()
            ? "name every column; decimal commas and thousands separators need semicolons between the cells, or quotes"
            : "fill in or remove the row; a comment starts with #");
}

double NumberRows::number(std::string_view cell, size_t column) {
    const auto [value, problem] = style_.read(cell, column);
    if (value) return *value;
    if (is_missing(cell)) return NAN;
    if (!problem.empty()) stream_.fail(fmt::format("column '{}': {}", names_[column], problem), NumberStyle::remedy);
    stream_.fail(fmt::format("column '{}': expected a number, found {}", names_[column], excerpt(cell)),
                 "write plain numbers, without units; --column ROLE=none sets a column aside");
}

}  // namespace mote
