#include "geometry/curve.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/parallel.hpp"

namespace mote {
namespace {

constexpr float last_cell = (1U << 21U) - 1;  // three coordinates fit one 64-bit key
constexpr unsigned digit_bits = 9;

/// Skilling (2004), "Programming the Hilbert curve": undo the turns from the top bit down, interleave, Gray-decode.
uint64_t hilbert_key(std::array<uint32_t, 3> cell, unsigned bits) {
    uint64_t key = 0;
    for (unsigned bit = bits; bit-- > 0;) {
        const uint32_t lower = (1U << bit) - 1;
        for (uint32_t& coordinate : cell) {
            const uint32_t set = (coordinate >> bit) & 1U;
            const uint32_t swapped = (cell[0] ^ coordinate) & lower & (set - 1);
            cell[0] ^= swapped | (lower & (0U - set));
            coordinate ^= swapped;
            key = (key << 1U) | set;
        }
    }
    for (unsigned shift = 1; shift < 64; shift *= 2) key ^= key >> shift;
    return key;
}

}  // namespace

void CurveOrder::sort(std::span<const Vec3> points, float cell) {
    // Particles on a regular grid would sit on the cell borders, where rounding decides; an odd shift avoids that.
    constexpr float shift = 0.37F;
    const Bounds bounds = bounds_of(points);
    const auto cell_of = [&](Vec3 point) {
        std::array<uint32_t, 3> index{};
        for (size_t axis = 0; axis < 3; ++axis) {
            const float along = (point[axis] - bounds.low[axis]) / cell + shift;
            index[axis] = static_cast<uint32_t>(along >= 0 ? std::min(along, last_cell) : 0);
        }
        return index;
    };
    const auto bits = static_cast<unsigned>(std::bit_width(std::ranges::max(cell_of(bounds.high))));
    keys_.resize(points.size());
    order_.resize(points.size());
    spare_.resize(points.size());
    parallel_tiles(points.size(), 256, [&](size_t begin, size_t count, size_t) {
        for (size_t i = begin; i < begin + count; ++i) keys_[i] = hilbert_key(cell_of(points[i]), bits);
    });
    // A radix sort, lowest digit first. It is stable, so the points of one cell keep their order.
    std::iota(order_.begin(), order_.end(), 0);
    for (unsigned shift = 0; shift < 3 * bits; shift += digit_bits) {
        const auto digit = [&](uint64_t key) { return (key >> shift) % (1U << digit_bits); };
        std::array<uint32_t, 1U << digit_bits> next{};
        for (const uint64_t key : keys_) ++next[digit(key)];
        std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
        for (const uint32_t i : order_) spare_[next[digit(keys_[i])]++] = i;
        order_.swap(spare_);
    }
}

}  // namespace mote
