#include "io/formats/molecular/dcd.hpp"

#include <bit>
#include <cstdint>
#include <vector>

#include "io/formats/bytes.hpp"
#include "io/formats/molecular/cell.hpp"

namespace mote {
namespace {

static_assert(std::endian::native == std::endian::little);

std::string word(size_t value) { return bytes_of(std::array{static_cast<uint32_t>(value)}); }

/// A Fortran record has its length before and after it.
std::string record(const std::string& content) { return word(content.size()) + content + word(content.size()); }

}  // namespace

std::string dcd_header(size_t atoms, size_t frames, size_t first, double interval, bool with_cell) {
    std::array<uint32_t, 20> control{};
    control[0] = static_cast<uint32_t>(frames);
    control[1] = static_cast<uint32_t>(first);
    control[2] = 1;  // a frame counts as one step, so that no count overflows
    control[3] = static_cast<uint32_t>(frames == 0 ? 0 : first + frames - 1);
    control[9] = std::bit_cast<uint32_t>(static_cast<float>(interval / akma_time));
    control[10] = with_cell ? 1 : 0;
    control[19] = 24;  // the version of CHARMM
    std::string title = "Created by mote";
    title.resize(160, ' ');
    return record("CORD" + bytes_of(control)) + record(word(2) + title) + record(word(atoms));
}

std::string dcd_frame(std::span<const Vec3> position, const Box& box) {
    std::string bytes;
    if (box.repeats()) {
        const Vec3 length = 10 * box.period(), cosine = cell_cosines(box);
        bytes = record(bytes_of(std::array<double, 6>{length.x, cosine.z, length.y, cosine.y, cosine.x, length.z}));
    }
    std::vector<float> values(position.size());
    for (size_t axis = 0; axis < 3; ++axis) {
        std::ranges::transform(position, values.begin(), [&](Vec3 point) { return 10 * point[axis]; });
        bytes += record(bytes_of(values));
    }
    return bytes;
}

}  // namespace mote
