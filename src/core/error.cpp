#include "core/error.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <numeric>
#include <span>

#include "core/inputs.hpp"

namespace mote {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const unsigned char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size(); ++j) {
            const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j]));
            diagonal = std::exchange(row[j + 1], std::min({row[j + 1] + 1, row[j] + 1, diagonal + (same ? 0 : 1)}));
        }
    }
    return row.back();
}

}  // namespace

void require_file(const std::filesystem::path& path) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) {
        throw Error(Fault::input, fmt::format("{}: expected a file, found a folder", path.string()),
                    "name a file inside it");
    }
    if (!std::ifstream(path)) {
        throw Error(Fault::input, fmt::format("{}: cannot be read: {}", path.string(), std::strerror(errno)),
                    "check the path and its permissions");
    }
    note_input(path);
}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
    if (known.empty()) return "there are none to choose from";
    const auto distance = [&](const std::string& candidate) { return edit_distance(name, candidate); };
    const auto nearest = std::ranges::min_element(known, {}, distance);
    if (2 * distance(*nearest) <= std::max(name.size(), nearest->size())) {
        return fmt::format("did you mean '{}'?", *nearest);
    }
    const auto shown = std::span(known).first(std::min<size_t>(known.size(), 24));
    return fmt::format("choose from: {}{}", fmt::join(shown, ", "), shown.size() < known.size() ? ", ..." : "");
}

}  // namespace mote
