#pragma once

#include "io/import/options.hpp"

namespace mote {

struct CheckResult {
    size_t trajectories = 0, frames = 0;
    std::vector<Finding> faults;
};

/// Finds what would ruin training, in datasets or in anything that can be imported. That is imported into a temporary
/// file first, as far as its faults allow.
CheckResult check_data(const std::vector<std::filesystem::path>& paths, const ImportOptions& options);

}  // namespace mote
