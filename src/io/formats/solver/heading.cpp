#include "io/formats/solver/heading.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "io/formats/scanning.hpp"

namespace mote {
namespace {

constexpr std::string_view separators = " _.:-", digits = "0123456789", axes = "xyz";

std::string_view without_separators_at_end(std::string_view text) {
    return text.substr(0, text.find_last_not_of(" _.:-/[(") + 1);
}

/// Takes "[m/s]" or "(mm)" off the end. "[1]" is a component.
std::string take_bracketed_unit(std::string_view& text) {
    if (!text.ends_with(']') && !text.ends_with(')')) return {};
    const size_t open = text.ends_with(']') ? text.rfind('[') : text.find('(');
    if (open == nowhere || open == 0) return {};
    const std::string_view unit = trimmed(text.substr(open + 1, text.size() - open - 2));
    if (unit.find_first_not_of(digits) == nowhere) return {};
    text = without_separators_at_end(text.substr(0, open));
    return unit == "-" ? "" : std::string(unit);
}

/// Takes the unit off "x_mm", "t/s", "x in mm" or "vx_m_per_s". Only common units count, since any word may follow.
std::string take_trailing_unit(std::string_view& text) {
    static constexpr std::array<std::string_view, 14> common{"km", "m",  "cm", "mm", "um", "nm", "s",
                                                             "ms", "us", "ns", "ps", "fs", "kg", "g"};
    const auto take = [&](std::string_view& rest) {
        const size_t mark = rest.find_last_of("_ /");
        std::string word = mark == nowhere || mark == 0 ? "" : lower_case(rest.substr(mark + 1));
        if (std::ranges::count(common, word) == 0) return std::string();
        rest = without_separators_at_end(rest.substr(0, mark));
        return word;
    };
    std::string unit = take(text);
    if (unit.empty()) return unit;
    if (text.ends_with("_per")) text.remove_suffix(4);
    if (const std::string above = unit.ends_with('s') ? take(text) : ""; !above.empty()) unit = above + "/" + unit;
    if (text.ends_with(" in")) text.remove_suffix(3);
    return unit;
}

/// "Points:0", "name_1" or "c_name[1]".
bool split_number(std::string_view text, Heading& heading) {
    if (text.ends_with(']') || text.ends_with(')')) text.remove_suffix(1);
    if (text.size() < 3 || digits.find(text.back()) == nowhere) return false;
    const std::string_view stem = without_separators_at_end(text.substr(0, text.size() - 1));
    if (stem.empty() || stem.size() + 1 == text.size()) return false;
    heading.stem = stem;
    heading.component = digits.find(text.back());
    return heading.numbered = true;
}

/// "x", "vx", "Pos.x" or "x-velocity", but not the "stress_xy" of a tensor.
void split_letter(std::string_view text, Heading& heading) {
    const std::string lower = lower_case(text);
    if (lower.empty()) return;
    const size_t last = axes.find(lower.back()), first = axes.find(lower.front());
    const bool tensor = lower.size() > 1 && axes.find(lower[lower.size() - 2]) != nowhere;
    const std::string_view rest = std::string_view(lower).substr(1);
    if (first != nowhere && rest.size() > 1 &&
        (separators.find(rest[0]) != nowhere || rest.starts_with("pos") || rest.starts_with("vel") ||
         rest.starts_with("coord"))) {
        heading.stem = text.substr(std::min(text.find_first_not_of(separators, 1), text.size()));
        heading.component = first;
    } else if (last != nowhere && !tensor) {
        heading.stem = without_separators_at_end(text.substr(0, text.size() - 1));
        heading.component = last;
    }
}

}  // namespace

Heading::Heading(std::string_view text) {
    text = trimmed(text);
    unit = take_bracketed_unit(text);
    name = text;
    if (unit.empty()) unit = take_trailing_unit(text);
    key = name_key(text);
    if (!split_number(text, *this)) split_letter(text, *this);
}

std::string name_key(std::string_view name) {
    std::string key = lower_case(name);
    std::erase_if(key, [](char letter) { return separators.find(letter) != nowhere; });
    return key;
}

}  // namespace mote
