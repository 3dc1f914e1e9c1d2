#pragma once

#include <optional>
#include <string_view>

#include "io/formats/units.hpp"

namespace mote {

/// What stands between two rows of a table, and so may part its frames.
struct RowGap {
    size_t lines = 0, empty_lines = 0;
    bool header = false;  ///< the header is repeated

    /// As a comment gives them: "# time = 10 ms", "# step 300", "# frame 3".
    std::optional<double> time, step;
    std::optional<Unit> time_unit;

    bool labelled() const { return time || step; }

    /// Takes the first time and the first step that a line names.
    void read_label(std::string_view line);
};

/// Whether a line is only a time or a step, such as "Time = 0.5", and so a comment without a mark.
bool is_bare_label(std::string_view line);

}  // namespace mote
