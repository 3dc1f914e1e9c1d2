#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

// An import may write into a folder that it reads. Every file there is an input, except the result of an earlier such
// import, which is known by its record of the files that it came from.
namespace mote {

/// As `claim_output`, for inputs that may be folders.
void claim_import_output(const std::filesystem::path& output, bool force,
                         const std::vector<std::filesystem::path>& inputs);

/// The sources, named from the output's folder. None unless the output lies in one of the inputs.
std::vector<std::string> sources_to_record(const std::filesystem::path& output,
                                           const std::vector<std::filesystem::path>& inputs,
                                           const std::set<std::filesystem::path>& sources);

}  // namespace mote
