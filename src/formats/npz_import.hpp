#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/dataset_writer.hpp"

namespace mote {

/// What the arrays do not say. An option overrides an array of the same meaning.
struct ImportOptions {
    std::optional<double> dt, mass, spacing;
    std::string units = "si";
    std::vector<double> gravity;  ///< empty, or one value for each dimension
    std::map<std::string, double> attributes;
    bool rigid = false;
    std::filesystem::path topology;
    std::string split;  ///< empty for 80/10/10

    /// Walls to add, given the scene so far and the region that its particles visit. May be empty.
    std::function<Boundary(const Scene&, const Bounds&)> walls;

    /// The provenance attribute for a trajectory from this file and array.
    std::function<std::string(const std::filesystem::path&, const std::string&)> provenance;
    std::function<void(size_t done, size_t count)> on_progress = [](size_t, size_t) {};
};

struct ImportSummary {
    std::map<std::string, size_t> splits;
    size_t frames = 0;
    std::set<std::string> notes;  ///< what was assumed, derived or left unused
};

/// The numbers of an option as a vector for data of this dimension.
Vec3 vector_for(std::span<const double> values, int dimension, const std::string& option);

/// Streams every `position` or `NAME/position` array of the files, with its companions, into the writer.
ImportSummary import_npz(const std::vector<std::filesystem::path>& paths, const ImportOptions& options,
                         DatasetWriter& writer);

}  // namespace mote
