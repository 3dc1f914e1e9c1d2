#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

// XXH3 of 64 bits, as 16 hexadecimal digits.
namespace mote {

/// Of the parts, one after another.
std::string hash_bytes(std::span<const std::string_view> parts);

/// Of the files' bytes, or of the first `limit` of them.
std::string hash_files(std::span<const std::filesystem::path> paths, size_t limit = SIZE_MAX);

}  // namespace mote
