#include "io/formats/scanning.hpp"

#include <fmt/format.h>

#include <cmath>

#include "io/formats/format.hpp"
#include "io/formats/input_stream.hpp"

namespace mote {

std::string read_whole(const Probe& probe) {
    InputStream stream(probe.path);
    stream.decode_text();
    std::string bytes;
    bytes.reserve(std::min<size_t>(fs::file_size(probe.path), most_file_bytes));
    for (std::string_view block; !(block = stream.read(1U << 17U)).empty(); bytes += block) {
        if (bytes.size() >= most_file_bytes)
            stream.fail("expected at most 4 GB, found more", "write a file for each frame");
    }
    if (stream.cut_short()) stream.fail("the compressed file is truncated", "copy or write it again");
    return bytes;
}

std::string_view take_line(std::string_view& text) {
    const auto end = std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; });
    const std::string_view line(text.begin(), end);
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    return line;
}

std::optional<double> parse_unusual_real(std::string_view word) {
    if (word.empty() || word.size() > 400) return std::nullopt;
    std::string text(word.starts_with('+') && !word.starts_with("+-") ? word.substr(1) : word);
    if (text.starts_with("\u2212")) text.replace(0, 3, "-");
    std::ranges::replace_if(text, [](char letter) { return letter == 'D' || letter == 'd' || letter == 'E'; }, 'e');
    // Fortran drops the E before an exponent of three digits.
    if (const size_t sign = text.find_last_of("+-");
        sign != nowhere && sign + 4 == text.size() && text.find('.') < sign && text.find('e') == nowhere) {
        text.insert(sign, "e");
    }
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
    if (error == std::errc()) return value;
    return text.find("e-") != std::string::npos ? 0 : (text.starts_with('-') ? -HUGE_VAL : HUGE_VAL);
}

std::string excerpt(std::string_view text) {
    return text.empty() ? "nothing" : fmt::format("{:?}", text.substr(0, 60));
}

}  // namespace mote
