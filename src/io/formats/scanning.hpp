#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "core/vec.hpp"

// Words and numbers of text.
namespace mote {

struct Probe;

/// Of a file that is read whole, unpacked.
inline constexpr size_t most_file_bytes = size_t{4} << 30U;

inline constexpr size_t nowhere = std::string_view::npos;

/// The whole file, unpacked and without a byte order mark.
std::string read_whole(const Probe& probe);

inline bool is_blank(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

/// Takes the first word off `text`. Empty if there is none.
inline std::string_view take_word(std::string_view& text) {
    size_t begin = 0;
    while (begin < text.size() && is_blank(text[begin])) ++begin;
    size_t end = begin;
    while (end < text.size() && !is_blank(text[end])) ++end;
    const std::string_view word = text.substr(begin, end - begin);
    text.remove_prefix(end);
    return word;
}

/// Takes a line and its LF, CRLF or CR off `text`.
std::string_view take_line(std::string_view& text);

/// Nothing unless the whole word is a number. NaN and infinity count as real numbers.
template <class T, class... Base>
std::optional<T> parse_exactly(std::string_view word, Base... base) {
    T value{};
    const char* last = std::to_address(word.end());
    const auto [end, error] = std::from_chars(std::to_address(word.begin()), last, value, base...);
    return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

/// With a plus sign, Unicode's minus or one of Fortran's exponents, or beyond the range of a double.
std::optional<double> parse_unusual_real(std::string_view word);

/// NaN and infinities count.
inline std::optional<double> parse_real(std::string_view word) {
    const auto plain = parse_exactly<double>(word);
    return plain ? plain : parse_unusual_real(word);
}

/// The start of a piece of a file, fit for a message.
std::string excerpt(std::string_view text);

/// Fortran's way: by place, without the padding, and empty past the end of the line.
inline std::string_view columns_of(std::string_view line, size_t begin, size_t width) {
    return trimmed(line.substr(std::min(begin, line.size()), width));
}

/// A caller in a loop passes the last result as `words`, to reuse its memory.
inline std::vector<std::string_view> split_words(std::string_view line, std::vector<std::string_view> words = {}) {
    words.clear();
    for (std::string_view word; !(word = take_word(line)).empty();) words.push_back(word);
    return words;
}

/// The length of a number from its decimal point on.
inline size_t decimals_of(std::string_view word) { return word.size() - std::min(word.find('.'), word.size()); }

/// Empty past the end of the text.
inline std::string_view nth_line(std::string_view text, size_t index) {
    for (; index > 0 && !text.empty(); --index) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    return text.substr(0, text.find('\n'));
}

/// As `parse_exactly`, with a plus sign allowed.
template <class Number, class... Base>
std::optional<Number> word_as(std::string_view word, Base... base) {
    return parse_exactly<Number>(word.substr(word.starts_with('+') ? 1 : 0), base...);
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
