#include "io/dataset/checksum.hpp"

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <mutex>

#include "core/files.hpp"
#include "core/hash.hpp"

namespace mote {
namespace fs = std::filesystem;
namespace {

// One mark at each end, so that damage to either cannot pass for a file without a seal.
constexpr std::string_view seal_start = "\n<xxh3> ", seal_end = " <mote>\n";

std::string seal_for(const fs::path& path, size_t bytes) {
    return fmt::format("{}{}{}", seal_start, hash_files({&path, 1}, bytes), seal_end);
}

}  // namespace

void append_checksum(const fs::path& path) { GrowingFile(path).append(seal_for(path, fs::file_size(path))); }

bool verify_checksum(const fs::path& path) {
    std::error_code irregular;
    const size_t size = fs::file_size(path, irregular);
    if (irregular || size <= seal_size) return false;
    std::string stored(seal_size, '\0');
    std::ifstream(path, std::ios::binary)
        .seekg(static_cast<std::streamoff>(size - seal_size))
        .read(stored.data(), seal_size);
    if (stored.find(seal_start) == std::string::npos && !stored.ends_with(seal_end)) return false;

    static std::mutex mutex;
    static std::map<std::pair<fs::path, fs::file_time_type>, std::string> computed;
    const std::scoped_lock lock(mutex);
    std::string& found = computed[{fs::absolute(path), fs::last_write_time(path)}];
    if (found != stored) found = seal_for(path, size - seal_size);
    if (found == stored) return true;
    fail_checksum(path, stored.substr(1, seal_size - 2), found.substr(1, seal_size - 2),
                  "open it once with h5py.File(path, 'a'), which drops the checksum");
}

}  // namespace mote
