#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "core/vec.hpp"

// The pieces of a line of text.
namespace mote {

/// Fortran's way: by place, without the padding, and empty past the end of the line.
inline std::string_view columns_of(std::string_view line, size_t begin, size_t width) {
    return trimmed(line.substr(std::min(begin, line.size()), width));
}

inline void split_words(std::string_view line, std::vector<std::string_view>& words) {
    const auto blank = [](char letter) { return letter == ' ' || letter == '\t'; };
    words.clear();
    for (auto at = line.begin(); (at = std::find_if_not(at, line.end(), blank)) != line.end();) {
        const auto begin = std::exchange(at, std::find_if(at, line.end(), blank));
        words.emplace_back(begin, at);
    }
}

/// Empty past the end of the text.
inline std::string_view nth_line(std::string_view text, size_t index) {
    for (; index > 0 && !text.empty(); --index) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    return text.substr(0, text.find('\n'));
}

/// Nothing unless the whole word is a number. NaN and infinity count as real numbers.
template <class Number, class... Base>
std::optional<Number> word_as(std::string_view word, Base... base) {
    if (word.starts_with('+')) word.remove_prefix(1);
    Number value{};
    const char* last = std::to_address(word.end());
    const auto [end, error] = std::from_chars(std::to_address(word.begin()), last, value, base...);
    return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

/// Three numbers side by side, each in `width` columns.
inline std::optional<Vec3> vector_in_columns(std::string_view line, size_t begin, size_t width) {
    Vec3 values;
    for (size_t axis = 0; axis < 3; ++axis) {
        const auto value = word_as<float>(columns_of(line, begin + axis * width, width));
        if (!value) return std::nullopt;
        values[axis] = *value;
    }
    return values;
}

/// The number that follows a label, as in "t= 10.0" or "time = 0.5, E = -3".
template <class Number>
std::optional<Number> number_after(std::string_view line, std::string_view label) {
    const size_t at = line.find(label);
    if (at == std::string_view::npos) return std::nullopt;
    const std::string_view rest = trimmed(line.substr(at + label.size()));
    return word_as<Number>(rest.substr(0, rest.find_first_of(" \t,")));
}

}  // namespace mote
