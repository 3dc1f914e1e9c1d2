#include <fmt/format.h>

#include <deque>
#include <numeric>
#include <regex>

#include "core/text.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/number_rows.hpp"
#include "io/formats/solver/table_blocks.hpp"

namespace mote {
namespace {

/// The rows that show whether a table is grouped by frame; and the numbers of one that is not, which is held whole.
constexpr size_t rows_ahead = 200, most_ungrouped_numbers = 25'000'000;

constexpr const char* mend_cut = "copy or write it again; if its last line is whole, add a line end";

/// DualSPHysics puts a table of one row, which starts with the time, above that of the particles.
std::optional<double> time_in_title(std::string_view text, const Dialect& dialect) {
    std::vector<std::string_view> cells;
    if (dialect.first_row < 3 || !lower_case(take_line(text)).starts_with("timestep [s]")) return std::nullopt;
    split_cells(take_line(text), dialect.delimiter, cells);
    return cells.empty() ? std::nullopt : cell_number(cells[0]);
}

class TableSource final : public SingleRun {
public:
    TableSource(const Probe& probe, const Dialect& dialect, const ReadOptions& options)
        : label_(probe.path.string()),
          options_(options),
          rows_(probe, dialect, options),
          values_(rows_.columns.size()),
          breaks_(rows_.layout, values_, options) {
        for (const Quantity* clock : {&rows_.layout.step, &rows_.layout.time}) {
            if (!clock->found()) continue;
            clocks_.push_back(clock->parts[0].column);
            options.note(fmt::format("rows with the same '{}' are one frame", clock->name));
        }
        while (held() < rows_ahead && read_row()) {
        }
        if (!grouped()) sort_whole_table();
        first_frame = take_frame();
        if (!first_frame) rows_.stream().fail("the file is truncated: it ends within its first frame", mend_cut);
        if (!first_frame->time) first_frame->time = time_in_title(probe.text, dialect);
        run_facts = make_facts(rows_.layout, *first_frame);
    }

    double progress() const override { return rows_.stream().progress(); }

private:
    std::optional<Frame> read_frame() override { return begin_ < held() ? take_frame() : std::nullopt; }

    size_t held() const { return values_[0].size(); }

    bool read_row() {
        if (!rows_.append_to(values_)) return false;
        if (clocks_.empty() && (held() == 1 || rows_.gap().lines > 0)) gaps_.emplace_back(held() - 1, rows_.gap());
        for (const size_t clock : clocks_) {
            if (std::isfinite(values_[clock].back())) continue;
            rows_.stream().fail(fmt::format("column '{}': expected a number, found none", rows_.columns[clock].name),
                                "give every row its time or step");
        }
        if (held() - begin_ > most_rows)
            rows_.stream().fail("a frame has too many rows", "check the time or step column");
        return true;
    }

    bool earlier(size_t a, size_t b) const {
        for (const size_t clock : clocks_) {
            if (values_[clock][a] != values_[clock][b]) return values_[clock][a] < values_[clock][b];
        }
        return false;
    }
    bool same_frame(size_t a, size_t b) const { return !earlier(a, b) && !earlier(b, a); }

    /// A clock that goes back between whole frames is a resumed run, which is for the caller to judge.
    bool grouped() const {
        for (size_t row = 1, begin = 0; row < held(); ++row) {
            if (same_frame(row, begin)) continue;
            if (row - begin == 1 || (begin == 0 && earlier(row, begin))) return false;
            begin = row;
        }
        return true;
    }

    void sort_whole_table() {
        while (read_row()) {
            if (held() * values_.size() <= most_ungrouped_numbers) continue;
            rows_.stream().fail(
                fmt::format("expected at most {} numbers in a table that is not grouped by frame, found more",
                            most_ungrouped_numbers),
                "sort the rows by time");
        }
        if (rows_.cut()) rows_.stream().fail("the file is truncated: it ends within a row", mend_cut);
        std::vector<size_t> order(held());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, [&](size_t a, size_t b) { return earlier(a, b); });
        for (std::vector<double>& column : values_)
            column = transformed(order, [&](size_t row) { return column[row]; });
    }

    void forget_taken_rows() {
        if (2 * begin_ < held()) return;
        for (std::vector<double>& column : values_)
            column.erase(column.begin(), column.begin() + static_cast<ptrdiff_t>(begin_));
        for (auto& [row, gap] : gaps_) row -= begin_;
        begin_ = 0;
    }

    size_t end_by_clock() {
        size_t end = begin_;
        while ((end < held() || read_row()) && same_frame(end, begin_)) ++end;
        return end;
    }

    /// Of the block that starts at the first of the gaps.
    size_t end_of_block() {
        while (gaps_.size() < 2 && read_row()) {
        }
        return gaps_.size() < 2 ? held() : gaps_[1].first;
    }

    size_t end_by_gaps() {
        if (gaps_.empty()) return held();
        breaks_.begin(gaps_.front().second);
        for (;;) {
            const size_t end = end_of_block();
            gaps_.pop_front();
            if (gaps_.empty()) return end;
            const size_t block_end = end_of_block();
            if (breaks_.starts_frame({begin_, end}, gaps_.front().second, {end, block_end})) return end;
        }
    }

    std::optional<Frame> take_frame() {
        forget_taken_rows();
        const size_t end = clocks_.empty() ? end_by_gaps() : end_by_clock();
        const size_t begin = std::exchange(begin_, end), count = end - begin;
        if (end == held() && rows_.cut()) {
            const bool whole = count == last_count_;  // then the cut row began another frame
            if (last_count_ > 0) options_.warn(label_ + ": the file is truncated, so its last frame is dropped");
            if (!whole || count == 0) return std::nullopt;
        }
        last_count_ = count;
        for (size_t c = 0; c < values_.size(); ++c) {
            rows_.columns[c].values = std::span<const double>(values_[c]).subspan(begin, count);
        }
        Frame frame = make_frame(rows_.layout, rows_.columns, label_);
        breaks_.set_clock(frame);
        return frame;
    }

    std::string label_;
    const ReadOptions& options_;
    NumberRows rows_;
    std::vector<std::vector<double>> values_;  ///< by column; the rows from `begin_` on are still to come
    std::vector<size_t> clocks_;
    FrameBreaks breaks_;
    std::deque<std::pair<size_t, RowGap>> gaps_;  ///< without clocks: each with the row that follows it
    size_t begin_ = 0, last_count_ = 0;
};

/// Without a position that it knows by name, only rows of numbers tell a table from a log or a note.
bool is_table(const Probe& probe) {
    const auto dialect = find_dialect(probe.text);
    if (!dialect || (dialect->has_position && !dialect->names.empty())) return dialect.has_value();
    static const std::regex mercury_side_file(R"(\.(fstat|ene|restart|stat)[.\d]*$)");
    if (std::regex_search(probe.path.filename().string(), mercury_side_file)) return false;
    std::vector<std::string_view> cells;
    std::string_view text = probe.text;
    for (size_t line = 0; line < dialect->first_row + 3 && !text.empty(); ++line) {
        const std::string_view row = take_line(text);
        split_cells(is_comment(row) ? "" : row, dialect->delimiter, cells);
        const auto numbers =
            std::ranges::count_if(cells, [](std::string_view cell) { return cell_number(cell).has_value(); });
        if (line >= dialect->first_row && !cells.empty() && numbers < 2) return false;
    }
    return !trimmed(probe.text).starts_with('{') && !trimmed(probe.text).starts_with('<');
}

std::unique_ptr<Source> open_table(const Probe& probe, const ReadOptions& options) {
    const auto dialect = find_dialect(probe.text);
    if (!dialect) refuse_input(probe.path, "expected a table, found other text", "save it as CSV");
    return std::make_unique<TableSource>(probe, *dialect, options);
}

}  // namespace

Format csv_format() { return {"CSV", is_table, open_table, true}; }

}  // namespace mote
