#pragma once

#include <set>

#include "io/import/options.hpp"

namespace mote {

/// What files hold, as they store it, faults and all.
struct Overview {
    std::set<std::string> formats, columns, fields;
    std::set<int> types;
    size_t files = 0, runs = 0, frames = 0, faces = 0, wall_points = 0;
    size_t fewest_rows = SIZE_MAX, most_rows = 0;
    std::optional<Units> units;
    std::optional<double> dt;
    std::vector<double> times, steps;  ///< the first and the last, if they are known
    Bounds bounds;
    std::optional<WorldPoint> origin;  ///< of the bounds
    Box box;
    std::shared_ptr<const Molecule> molecule;
};

Overview overview_of(const std::filesystem::path& path, const ImportOptions& options);

}  // namespace mote
