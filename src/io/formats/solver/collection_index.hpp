#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "io/formats/format.hpp"

namespace mote {

struct IndexEntry {
    std::filesystem::path file;
    std::optional<double> time;
};

/// The entries of a .pvd, .series, .pvtu or .pvtp file, in its order. It throws rather than give none.
std::vector<IndexEntry> read_index(const Probe& probe, const ReadOptions& options);

}  // namespace mote
