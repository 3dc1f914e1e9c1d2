#pragma once

#include <vector>

#include "kernels/matrix.hpp"

namespace mote {

/// A run of tokens.
/// Queries that all attend to the same keys.
struct AttentionBlock {
    Range queries, keys;
};

inline constexpr size_t block_queries = 32;

/// Appends the blocks of one scene. Queries and keys both lie along the curve, so a block takes the `window` keys
/// around the same fraction of the way. A window of 0 takes all keys.
void append_blocks(Range queries, Range keys, size_t window, std::vector<AttentionBlock>& blocks);

/// The operands of one block, with heads side by side in the columns.
struct AttentionInput {
    ConstMatrix query, key, value;
    const float* key_bias;  ///< added to each key's score
    size_t heads;
};

struct AttentionGradient {
    Matrix query;       ///< overwritten
    Matrix key, value;  ///< accumulated, since blocks share keys
};

/// softmax(q kᵀ / sqrt(head width) + bias) v for at most `block_queries` queries, with the memory that takes.
class Attention {
public:
    Attention(size_t most_keys, size_t width);

    void forward(const AttentionInput& input, Matrix out);
    void backward(const AttentionInput& input, ConstMatrix upstream, const AttentionGradient& gradient);

private:
    static Matrix transposed(ConstMatrix rows, MatrixBuffer& buffer);
    Matrix weights(const AttentionInput& input, ConstMatrix queries, size_t head);

    // All are laid out with one column for each query, so that the softmax needs no sums across a vector.
    MatrixBuffer queries_, upstream_, weights_, weight_gradient_;
};

}  // namespace mote
