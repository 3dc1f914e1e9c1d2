#pragma once

#include <string>
#include <string_view>

// Copying, printing or freeing a tree recurses once for each level, so text that nests deeply is refused before it is
// parsed. `label` names the text in errors.
namespace mote {

inline constexpr size_t deepest_nesting = 64;

[[noreturn]] void fail_nesting(const std::string& label);

void require_shallow_json(std::string_view text, const std::string& label);

/// Each dot of a key is a level too.
void require_shallow_toml(std::string_view text, const std::string& label);

/// For all JSON that a user can supply. `options` go to nlohmann's `parse`.
template <class Json, class... Options>
Json parse_json(std::string_view text, const std::string& label, Options... options) {
    require_shallow_json(text, label);
    return Json::parse(text, options...);
}

}  // namespace mote
