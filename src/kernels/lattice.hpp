#pragma once

#include <array>
#include <cstddef>

#include "kernels/matrix.hpp"

// The continuous convolution of Ummenhofer et al. (2020), first half: neighbours' features are splatted onto the
// filter's lattice with trilinear weights. One matrix product with the filter weights then completes it.
namespace mote {

inline constexpr size_t lattice_channels = 8;

inline size_t lattice_size(size_t side) { return side * side * side * lattice_channels; }

/// Up to `capacity` neighbours of one particle, one array for each quantity.
struct PairBatch {
    static constexpr size_t capacity = 128;
    using Column = std::array<float, capacity>;

    size_t count = 0;
    alignas(64) std::array<Column, 3> offset{};  ///< inside the unit ball
    alignas(64) Column weight{};
    alignas(64) std::array<Column, lattice_channels> channel{};
};

/// Maps offsets radially from the unit ball to the cube [-1, 1]³, and multiplies weights by the window (1 - d²)³.
void ball_to_cube(PairBatch& pairs);

/// bins[cell, c] += trilinear(cell, offset) weight channel[c], for offsets in the cube. Cells are in x, y, z order.
void bin_pairs(const PairBatch& pairs, size_t side, float* bins);

/// The gradient of `bin_pairs` for one pair of weight 1.
void bin_pair_backward(const float* offset, const float* channel, size_t side, const float* upstream,
                       float* offset_gradient, float* channel_gradient);

}  // namespace mote
