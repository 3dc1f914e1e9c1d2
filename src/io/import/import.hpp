#pragma once

#include <set>

#include "io/dataset/dataset_writer.hpp"
#include "io/import/options.hpp"

namespace mote {

struct ImportSummary {
    std::map<std::string, size_t> splits;
    size_t frames = 0;
    std::set<std::filesystem::path> sources;  ///< the first file of each run

    /// Where faults are collected, a step that is not known is taken as 1 for these.
    std::vector<std::string> timeless;
};

/// Streams every run that the paths hold into the writer.
ImportSummary import_runs(const std::vector<std::filesystem::path>& paths, const ImportOptions& options,
                          DatasetWriter& writer);

}  // namespace mote
