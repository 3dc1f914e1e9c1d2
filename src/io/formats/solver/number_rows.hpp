#pragma once

#include "io/formats/format.hpp"
#include "io/formats/input_stream.hpp"
#include "io/formats/solver/columns.hpp"
#include "io/formats/solver/delimited.hpp"

namespace mote {

/// The rows of a table as numbers. Columns that start with text are left out.
class NumberRows {
public:
    NumberRows(const Probe& probe, const Dialect& dialect, const ReadOptions& options);

    std::vector<Column> columns;  ///< without values
    Layout layout;

    /// Adds a number to the list of each column. False at the end, and for half a row there.
    bool append_to(std::vector<std::vector<double>>& values);

    /// Whether the file has ended within a row.
    bool cut() const { return cut_; }
    const RowGap& gap() const { return rows_.gap(); }
    const InputStream& stream() const { return stream_; }

private:
    ReadOptions for_bare(const Probe& probe, ReadOptions options) const;
    void ignore_text(const ReadOptions& options);
    void survey_numbers(std::string_view text, const Dialect& dialect);
    bool is_cut(const std::vector<std::string_view>& cells) const;
    void require_width(const std::vector<std::string_view>& cells) const;
    double number(std::string_view cell, size_t column);

    std::string label_;
    const ReadOptions& options_;
    InputStream stream_;
    RowReader rows_;
    std::vector<std::string> names_;
    std::vector<bool> ignored_;
    NumberStyle style_;
    RowEnds ends_;
    size_t usual_cells_ = 0;
    bool waiting_, cut_ = false;
};

}  // namespace mote
