#include "core/checksum.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <mutex>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"

namespace mote {
namespace fs = std::filesystem;
namespace {

// One mark at each end, so that damage to either cannot pass for a file without a checksum.
constexpr std::string_view trailer_start = "\n<xxh3> ", trailer_end = " <mote>\n";

std::string trailer_for(const fs::path& path, size_t bytes) {
    return fmt::format("{}{}{}", trailer_start, hash_files({&path, 1}, bytes), trailer_end);
}

void require_checksum(const fs::path& path, std::string_view stored, std::string_view found,
                      std::string_view to_accept_an_edit) {
    if (found == stored) return;
    throw Error(Fault::input,
                fmt::format("{}: the file is damaged: expected the checksum {:?}, found {:?}", path.string(),
                            trimmed(stored), trimmed(found)),
                fmt::format("copy or make it again; if you changed it on purpose, {}", to_accept_an_edit));
}

}  // namespace

void append_checksum(const fs::path& path) { GrowingFile(path).append(trailer_for(path, fs::file_size(path))); }

bool verify_checksum(const fs::path& path) {
    std::error_code irregular;
    const size_t size = fs::file_size(path, irregular);
    if (irregular || size <= checksum_trailer_size) return false;
    std::string stored(checksum_trailer_size, '\0');
    std::ifstream(path, std::ios::binary)
        .seekg(static_cast<std::streamoff>(size - checksum_trailer_size))
        .read(stored.data(), checksum_trailer_size);
    if (stored.find(trailer_start) == std::string::npos && !stored.ends_with(trailer_end)) return false;

    static std::mutex mutex;
    static std::map<std::pair<fs::path, fs::file_time_type>, std::string> computed;
    const std::scoped_lock lock(mutex);
    std::string& found = computed[{fs::absolute(path), fs::last_write_time(path)}];
    if (found != stored) found = trailer_for(path, size - checksum_trailer_size);
    require_checksum(path, stored, found, "open it once with h5py.File(path, 'a'), which drops the checksum");
    return true;
}

void verify_checksum(const fs::path& path, const std::map<std::string, std::string>& entries, const std::string& hash,
                     std::string_view to_accept_an_edit) {
    // It is recognised by its key or by its value, since either may be what was damaged.
    const auto entry = std::ranges::find_if(entries, [](const auto& pair) {
        return pair.first == checksum_key || pair.second.starts_with(checksum_prefix);
    });
    if (entry != entries.end()) require_checksum(path, entry->second, checksum_prefix + hash, to_accept_an_edit);
}

}  // namespace mote
