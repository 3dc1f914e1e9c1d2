#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mote {

enum class Fault : uint8_t {
    failed,       ///< the job could not be done, such as on a full disk
    usage,        ///< the command line asks for something impossible
    input,        ///< a file is missing, damaged or does not fit
    diverged,     ///< a simulation left the range of numbers
    interrupted,  ///< a signal asked the program to stop
};

/// A failure that the user can act on. The message names the file and place, what was expected and what was
/// found; the hint gives the remedy.
class Error : public std::runtime_error {
public:
    Error(Fault fault, const std::string& message, std::string hint = {})
        : std::runtime_error(message), fault_(fault), hint_(std::move(hint)) {}

    Fault fault() const { return fault_; }
    const std::string& hint() const { return hint_; }

private:
    Fault fault_;
    std::string hint_;
};

/// Throws unless `path` is a regular file that can be read. It then counts as an input: see core/inputs.hpp.
void require_file(const std::filesystem::path& path);

/// A hint for a name that is not among `known`: the nearest one if there is a close one, or else the list.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

}  // namespace mote
