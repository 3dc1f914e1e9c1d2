#pragma once

#include <vector>

#include "kernels/matrix.hpp"

namespace mote {

/// Queries that all attend to the same keys.
struct AttentionBlock {
    Range queries, keys;
};

inline constexpr size_t block_queries = 32;

/// Appends the blocks of one scene for sliding-window attention. Queries and keys are both in curve order, so a block
/// takes the `window` keys around the same relative position. A window of 0 takes all keys.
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

/// softmax(q kᵀ / sqrt(head width) + bias) v for at most `block_queries` queries, with its scratch memory.
class Attention {
public:
    Attention(size_t max_keys, size_t width);

    void forward(const AttentionInput& input, Matrix out);
    void backward(const AttentionInput& input, ConstMatrix upstream, const AttentionGradient& gradient);

private:
    static Matrix transposed(ConstMatrix rows, MatrixBuffer& buffer);
    Matrix weights(const AttentionInput& input, ConstMatrix queries, size_t head);

    // All are laid out with one column for each query, so that the softmax needs no sums across a vector.
    MatrixBuffer queries_, upstream_, weights_, weight_gradient_;
};

}  // namespace mote
