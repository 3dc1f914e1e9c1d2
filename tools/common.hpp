#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "console.hpp"

namespace mote {

struct DrawnScene;

/// Refuses an output that exists, unless forced, and one that is also an input.
void claim_output(const std::filesystem::path& output, bool force, const std::vector<std::filesystem::path>& inputs);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Such as "10 trajectories (8 train, 1 valid, 1 test)".
std::string describe_splits(const std::map<std::string, size_t>& counts);

/// Which scene this is, and what each of the file's ranges gave.
Json describe_draw(const DrawnScene& drawn, const std::filesystem::path& file, uint64_t seed, size_t index);

/// The provenance attribute of a trajectory: the verb, mote's version, and `details`.
std::string provenance(const std::string& verb, const Json& details);

}  // namespace mote
