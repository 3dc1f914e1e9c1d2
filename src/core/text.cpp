#include "core/text.hpp"

#include <algorithm>

namespace mote {
namespace {

/// The name with each run of digits padded to one width.
std::string sort_key(std::string_view name) {
    constexpr size_t width = 24;
    std::string key;
    while (!name.empty()) {
        const size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
        if (digits > 0) key.append(width - std::min(digits, width), '0');
        const size_t taken = std::max<size_t>(digits, 1);
        key += name.substr(0, taken);
        name.remove_prefix(taken);
    }
    return key;
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
    const std::string key_a = sort_key(a), key_b = sort_key(b);
    return key_a != key_b ? key_a < key_b : a < b;
}

std::string escape_markup(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        switch (letter) {
            case '&': escaped += "&amp;"; break;
            case '<': escaped += "&lt;"; break;
            case '>': escaped += "&gt;"; break;
            case '"': escaped += "&quot;"; break;
            case '\'': escaped += "&#39;"; break;
            default: escaped += letter;
        }
    }
    return escaped;
}

}  // namespace mote
