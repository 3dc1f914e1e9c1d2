#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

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

template <class T>
std::optional<T> parse_exactly(std::string_view word) {
    T value{};
    const char* last = std::to_address(word.end());
    const auto [end, error] = std::from_chars(std::to_address(word.begin()), last, value);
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

}  // namespace mote
