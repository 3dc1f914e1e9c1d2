#pragma once

#include <string_view>

namespace mote {

/// Whether an attribute's values in these two units may be mixed. A missing unit fits any.
inline bool same_unit(std::string_view a, std::string_view b) {
    const auto is_degree = [](std::string_view unit) {
        return unit == "deg" || unit == "degree" || unit == "degrees" || unit == "°";
    };
    return a == b || a.empty() || b.empty() || (is_degree(a) && is_degree(b));
}

}  // namespace mote
