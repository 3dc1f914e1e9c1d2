#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <memory>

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

std::optional<double> parse_decimal(std::string_view text) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    while (text.ends_with(' ')) text.remove_suffix(1);
    if (text.starts_with('+')) text.remove_prefix(1);
    double value = 0;
    const char* last = std::to_address(text.end());
    const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
    return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
    const size_t slash = text.find('/');
    const auto above = parse_decimal(text.substr(0, slash));
    const auto below = slash == std::string_view::npos ? 1 : parse_decimal(text.substr(slash + 1));
    if (!above || !below || !(std::abs(*above / *below) <= std::numeric_limits<float>::max())) return std::nullopt;
    return *above / *below;
}

std::optional<double> parse_duration(std::string_view text) {
    static const std::map<std::string_view, double> units{{"fs", 1e-3},     {"ps", 1},        {"ns", 1e3}, {"us", 1e6},
                                                          {"\u00b5s", 1e6}, {"\u03bcs", 1e6}, {"ms", 1e9}};
    while (text.ends_with(' ')) text.remove_suffix(1);
    for (const auto& [unit, picoseconds] : units) {
        if (!text.ends_with(unit)) continue;
        if (const auto number = parse_number(text.substr(0, text.size() - unit.size()))) return *number * picoseconds;
    }
    return std::nullopt;
}

bool natural_less(std::string_view a, std::string_view b) {
    const std::string key_a = sort_key(a), key_b = sort_key(b);
    return key_a != key_b ? key_a < key_b : a < b;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
    return text.substr(0, text.find_last_not_of(blank) + 1);
}

std::string printable(std::string_view text) {
    const std::string quoted = fmt::format("{:?}", text);
    std::string plain;
    for (size_t at = 1; at + 1 < quoted.size(); ++at) {
        const bool escaped = quoted[at] == '\\';
        if (escaped) ++at;
        if (escaped && quoted[at] != '"' && quoted[at] != '\\') plain += '%';
        plain += quoted[at];
    }
    return plain;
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
