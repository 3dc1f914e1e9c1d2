#pragma once

#include <filesystem>
#include <string>

#include "console.hpp"

namespace mote {

/// Runs a module of mote's Python package on a request, and returns what it printed. An answer with the key "error"
/// is thrown. `python` is the script mote-python.
Json ask_python(const std::string& module, const Json& request, const std::filesystem::path& python);

}  // namespace mote
