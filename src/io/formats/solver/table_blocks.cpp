#include "io/formats/solver/table_blocks.hpp"

#include <algorithm>
#include <cmath>

namespace mote {

void FrameBreaks::begin(const RowGap& gap) {
    label_ = gap;
    ids_.clear();
    indexed_ = 0;
}

bool FrameBreaks::starts_frame(Rows frame, const RowGap& gap, Rows block) {
    if (gap.labelled() && (gap.time != label_.time || gap.step != label_.step)) {
        if (frame_rows_ == 0) by_labels_ = label_.labelled();
        options_.note("a comment with a time or step starts a frame");
    } else {
        if (by_labels_ || !(layout_.id.found() ? repeats_an_id(frame, block) : follows_rows(frame, gap, block)))
            return false;
        options_.note("each block of rows is a frame");
    }
    frame_rows_ = frame.size();
    return true;
}

void FrameBreaks::set_clock(Frame& frame) const {
    if (!by_labels_) return;
    const Units units = layout_.units.value_or(Units{"si"});
    if (label_.time)
        frame.time = *label_.time * (label_.time_unit ? label_.time_unit->in(units.system) / units.time : 1);
    if (label_.step) frame.step = static_cast<int64_t>(*label_.step);
}

bool FrameBreaks::repeats_an_id(Rows frame, Rows block) {
    const std::span<const double> ids = values_[layout_.id.parts[0].column];
    for (; indexed_ < frame.size(); ++indexed_) {
        if (const double id = ids[frame.begin + indexed_]; !std::isnan(id)) ids_.insert(id);
    }
    return std::ranges::any_of(ids.subspan(block.begin, block.size()), [&](double id) { return ids_.contains(id); });
}

double FrameBreaks::distance(size_t a, size_t b) const {
    double squared = 0;
    for (const Quantity::Part& part : layout_.position.parts)
        squared += std::pow(part.scale * (values_[part.column][a] - values_[part.column][b]), 2);
    return std::sqrt(squared);
}

/// Without ids, the next frame has as many rows. So has the next line of a grid, or the other half of a cloud; but
/// their rows lie no nearer to those of the block before than to their own neighbours.
bool FrameBreaks::follows_rows(Rows frame, const RowGap& gap, Rows block) const {
    if (frame_rows_ > 0) return frame.size() >= frame_rows_;
    const bool emphatic = gap.header || gap.empty_lines > 1, alike = frame.size() == block.size();
    if (block.size() < 2 || !(emphatic || alike)) return false;
    double moved = 0, apart = 0;
    for (size_t row = 1; row < std::min(frame.size(), block.size()); ++row) {
        moved += distance(frame.begin + row, block.begin + row);
        apart += distance(frame.begin + row, frame.begin + row - 1);
    }
    if ((emphatic && alike) || moved < 0.5 * apart) return true;
    options_.warn(
        "the blocks of rows are joined into one frame, since their rows do not match; if each is a frame, put a "
        "comment such as '# frame 2' above each");
    return false;
}

}  // namespace mote
