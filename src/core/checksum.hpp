#pragma once

#include <filesystem>
#include <map>
#include <string>

// Checksums that files carry: a hash of core/hash.hpp, stored as a trailer or as an entry. A file without one passes.
namespace mote {

/// A dataset's trailer: bytes after the end of the HDF5 data, which hold the hash of all before them. It covers HDF5's
/// own structures, so the library never parses a damaged one. HDF5 ignores those bytes when it reads and cuts them off
/// when it writes, so a file that a user edits simply has no checksum.
inline constexpr size_t checksum_trailer_size = 32;

void append_checksum(const std::filesystem::path& path);

/// Whether the file has a trailer. Throws if it does not match. A process reads each file once for this.
bool verify_checksum(const std::filesystem::path& path);

/// The entry of a model or checkpoint. Its value is the prefix and the hash of the content without the entry.
inline constexpr const char *checksum_key = "checksum", *checksum_prefix = "xxh3:";

/// Throws if `entries` has a checksum other than `hash`. The hint ends in `to_accept_an_edit`.
void verify_checksum(const std::filesystem::path& path, const std::map<std::string, std::string>& entries,
                     const std::string& hash, std::string_view to_accept_an_edit);

}  // namespace mote
