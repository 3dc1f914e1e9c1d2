#pragma once

#include <unordered_set>

#include "io/formats/solver/columns.hpp"
#include "io/formats/solver/row_gap.hpp"

namespace mote {

/// Tells which gaps of a table without a time or step column part its frames, and which are only layout.
class FrameBreaks {
public:
    struct Rows {
        size_t begin = 0, end = 0;

        size_t size() const { return end - begin; }
    };

    /// `values` is by column.
    FrameBreaks(const Layout& layout, const std::vector<std::vector<double>>& values, const ReadOptions& options)
        : layout_(layout), values_(values), options_(options) {}

    /// Begins a frame with the gap above it.
    void begin(const RowGap& gap);

    /// Whether a block of rows, after a gap, starts another frame than the one so far.
    bool starts_frame(Rows frame, const RowGap& gap, Rows block);

    /// Gives the frame the time and step of its comment, if comments part the frames.
    void set_clock(Frame& frame) const;

private:
    bool repeats_an_id(Rows frame, Rows block);
    bool follows_rows(Rows frame, const RowGap& gap, Rows block) const;
    double distance(size_t a, size_t b) const;

    const Layout& layout_;
    const std::vector<std::vector<double>>& values_;
    const ReadOptions& options_;
    RowGap label_;
    std::unordered_set<double> ids_;  ///< of the frame's first `indexed_` rows
    size_t indexed_ = 0, frame_rows_ = 0;
    bool by_labels_ = false;
};

}  // namespace mote
