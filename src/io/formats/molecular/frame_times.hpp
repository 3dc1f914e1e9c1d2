#pragma once

#include <cstdint>
#include <vector>

#include "io/formats/source.hpp"

namespace mote {

/// When the frames of a run are. Each list is empty, or has an entry for every frame.
struct FrameTimes {
    std::vector<double> time;
    std::vector<int64_t> step;

    /// Adds a count from a field of 32 bits, going on past the point where that wraps.
    void add_narrow_step(uint32_t narrow);

    /// Leaves out, with a note, times that stand still or only number the frames, in ps or AKMA units; and steps that
    /// stand still.
    void drop_placeholders(const ReadOptions& options);

    /// Times in single precision round a long run's spacing away. Where they follow the steps (or the frames) within
    /// that rounding, they are put on that line; if they do not tell its slope, they are left out with a note.
    void undo_rounding(const ReadOptions& options);
};

inline constexpr double akma_time = 0.04888821;  ///< the unit of a DCD file's step, in ps

inline constexpr const char* only_frame_numbers = "only number the frames: 0, 1, 2 ...";
inline constexpr const char* unknown_time = "so the time between frames is unknown unless --dt gives it";

}  // namespace mote
