#pragma once

#include <filesystem>

// A dataset's checksum: 32 bytes after the end of the HDF5 data, which hold the hash of all before them. It covers
// HDF5's own structures, so the library never parses a damaged one. HDF5 ignores those bytes when it reads and cuts
// them off when it writes, so a file that a user edits simply has no seal.
namespace mote {

inline constexpr size_t seal_size = 32;

void append_checksum(const std::filesystem::path& path);

/// Whether the file has a seal. Throws if it does not fit. A process reads each file once for this.
bool verify_checksum(const std::filesystem::path& path);

}  // namespace mote
