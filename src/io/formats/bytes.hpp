#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// Numbers as binary files store them.
namespace mote {

/// The number at an offset of some bytes, which must reach that far.
template <class Number>
Number number_at(std::string_view bytes, size_t offset, std::endian order = std::endian::big) {
    std::array<char, sizeof(Number)> raw;
    std::memcpy(raw.data(), &bytes[offset], raw.size());
    if (order != std::endian::native) std::ranges::reverse(raw);
    return std::bit_cast<Number>(raw);
}

/// An integer of up to 8 bytes.
inline uint64_t unsigned_from(std::string_view bytes, std::endian order) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size(); ++i) {
        value = value << 8U | static_cast<uint8_t>(bytes[order == std::endian::big ? i : bytes.size() - 1 - i]);
    }
    return value;
}

/// The same bits as the two's complement of an integer of `width` bytes.
inline int64_t sign_extended(uint64_t bits, size_t width) {
    const uint64_t sign = width == 0 ? 0 : uint64_t{1} << (8 * width - 1);
    return static_cast<int64_t>((bits ^ sign) - sign);
}

/// In the machine's own byte order.
template <class Values>
std::string bytes_of(const Values& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0])};
}

}  // namespace mote
