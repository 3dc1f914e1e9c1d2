#pragma once

#include <string>
#include <utility>
#include <vector>

namespace mote {

/// The name and version of each library that reads or writes files for mote.
std::vector<std::pair<std::string, std::string>> format_library_versions();

}  // namespace mote
