#pragma once

#include <cstdint>
#include <span>

#include "kernels/matrix.hpp"

// Token merging (Bolya et al., 2023), many to one: the odd tokens join the even ones, so the count halves.
namespace mote {

inline size_t merged_count(size_t count) { return (count + 1) / 2; }

/// For each token, the merged token that it becomes part of. Even token 2k gives k. An odd token follows the most
/// cosine-similar even one among the `window` consecutive tokens that it falls in (an even number; 0 for all).
/// Near ties go to the nearer in order, so that rounding does not decide between equal tokens.
void match_tokens(ConstMatrix tokens, size_t window, std::span<uint32_t> target);

/// Adds up the multiplicities, and gives each token's share of its merged token.
void merge_multiplicity(std::span<const uint32_t> target, std::span<const float> multiplicity, std::span<float> share,
                        std::span<float> merged);

/// merged[target[i]] = sum of share[i] rows[i].
void merge_rows(ConstMatrix rows, std::span<const uint32_t> target, std::span<const float> share, Matrix merged);
void merge_rows_backward(ConstMatrix upstream, std::span<const uint32_t> target, std::span<const float> share,
                         Matrix gradient);

}  // namespace mote
