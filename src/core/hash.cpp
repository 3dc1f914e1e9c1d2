#include "core/hash.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <fstream>
#include <memory>
#include <vector>

#include "core/error.hpp"

namespace mote {
namespace {

class Hasher {
public:
    Hasher() { XXH3_64bits_reset(state_.get()); }
    void add(std::string_view bytes) { XXH3_64bits_update(state_.get(), bytes.data(), bytes.size()); }
    std::string digest() const { return fmt::format("{:016x}", XXH3_64bits_digest(state_.get())); }

private:
    std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(), XXH3_freeState};
};

}  // namespace

std::string hash_bytes(std::span<const std::string_view> parts) {
    Hasher hasher;
    for (const std::string_view part : parts) hasher.add(part);
    return hasher.digest();
}

std::string hash_files(std::span<const std::filesystem::path> paths, size_t limit) {
    Hasher hasher;
    std::vector<char> block(1U << 18U);
    for (const std::filesystem::path& path : paths) {
        require_file(path);
        for (std::ifstream stream(path, std::ios::binary); stream && limit > 0;) {
            stream.read(block.data(), static_cast<std::streamsize>(std::min(block.size(), limit)));
            const auto count = static_cast<size_t>(stream.gcount());
            hasher.add({block.data(), count});
            limit -= count;
        }
    }
    return hasher.digest();
}

}  // namespace mote
