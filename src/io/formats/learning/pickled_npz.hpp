#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// Writes what numpy.savez writes for tuples of arrays, without holding any of them.
namespace mote {

struct OutgoingArray {
    std::string type;  ///< little-endian: "f4" or "i8"
    std::vector<size_t> shape;

    /// Called for 0, 1 and so on, until it has given all the bytes.
    std::function<std::string(size_t part)> bytes;
};

/// One member: an array of objects, which are arrays. `open` is called when its turn comes.
struct OutgoingTuple {
    std::string name;
    std::function<std::vector<OutgoingArray>()> open;
};

void write_pickled_npz(const std::filesystem::path& path, const std::vector<OutgoingTuple>& members);

}  // namespace mote
