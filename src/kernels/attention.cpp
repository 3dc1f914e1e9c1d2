#include "kernels/attention.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/matmul.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {

/// Down each column: scores become softmax(scale * score + bias).
void softmax_columns(Matrix scores, float scale, const float* bias) {
    for_lanes(0, scores.cols, [&](auto d, size_t col) HWY_ATTR {
        auto top = hn::Set(d, -INFINITY), sum = hn::Zero(d);
        for (size_t key = 0; key < scores.rows; ++key) {
            const auto score = hn::MulAdd(hn::LoadU(d, scores[key] + col), hn::Set(d, scale), hn::Set(d, bias[key]));
            hn::StoreU(score, d, scores[key] + col);
            top = hn::Max(top, score);
        }
        for (size_t key = 0; key < scores.rows; ++key) {
            const auto weight = bounded_exp(d, hn::Sub(hn::LoadU(d, scores[key] + col), top));
            hn::StoreU(weight, d, scores[key] + col);
            sum = hn::Add(sum, weight);
        }
        const auto inverse = hn::Div(hn::Set(d, 1), sum);
        for (size_t key = 0; key < scores.rows; ++key) {
            hn::StoreU(hn::Mul(hn::LoadU(d, scores[key] + col), inverse), d, scores[key] + col);
        }
    });
}

/// Turns the gradient of the weights into that of the unscaled scores.
void softmax_columns_backward(ConstMatrix weights, float scale, Matrix gradient) {
    for_lanes(0, weights.cols, [&](auto d, size_t col) HWY_ATTR {
        auto mean = hn::Zero(d);
        for (size_t key = 0; key < weights.rows; ++key) {
            mean = hn::MulAdd(hn::LoadU(d, weights[key] + col), hn::LoadU(d, gradient[key] + col), mean);
        }
        for (size_t key = 0; key < weights.rows; ++key) {
            const auto weight = hn::Mul(hn::LoadU(d, weights[key] + col), hn::Set(d, scale));
            hn::StoreU(hn::Mul(weight, hn::Sub(hn::LoadU(d, gradient[key] + col), mean)), d, gradient[key] + col);
        }
    });
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(softmax_columns);
HWY_EXPORT(softmax_columns_backward);

namespace {

size_t head_width(const AttentionInput& input) { return input.query.cols / input.heads; }
float score_scale(const AttentionInput& input) { return 1 / std::sqrt(static_cast<float>(head_width(input))); }

}  // namespace

void append_blocks(Range queries, Range keys, size_t window, std::vector<AttentionBlock>& blocks) {
    const size_t width = window == 0 ? keys.count : std::min(window, keys.count);
    for (size_t begin = 0; begin < queries.count; begin += block_queries) {
        const size_t count = std::min(block_queries, queries.count - begin);
        const size_t middle = (begin + count / 2) * keys.count / queries.count;
        const size_t first = std::min(middle - std::min(middle, width / 2), keys.count - width);
        blocks.push_back({{queries.begin + begin, count}, {keys.begin + first, width}});
    }
}

Attention::Attention(size_t max_keys, size_t width)
    : queries_(width, block_queries),
      upstream_(width, block_queries),
      weights_(max_keys, block_queries),
      weight_gradient_(max_keys, block_queries) {}

/// Padded with zero columns to a whole number of vectors.
Matrix Attention::transposed(ConstMatrix rows, MatrixBuffer& buffer) {
    const Matrix columns = buffer.view(rows.cols, (rows.rows + 7) / 8 * 8);
    if (columns.cols != rows.rows) std::fill_n(columns.data, columns.rows * columns.cols, 0.0F);
    transpose(rows, columns);
    return columns;
}

Matrix Attention::weights(const AttentionInput& input, ConstMatrix queries, size_t head) {
    const size_t width = head_width(input);
    const Matrix scores = weights_.view(input.key.rows, queries.cols);
    matmul(input.key.col_range(head * width, width), queries.row_range(head * width, width), scores);
    HWY_DYNAMIC_DISPATCH(softmax_columns)(scores, score_scale(input), input.key_bias);
    return scores;
}

void Attention::forward(const AttentionInput& input, Matrix out) {
    const size_t width = head_width(input);
    const Matrix queries = transposed(input.query, queries_);
    for (size_t head = 0; head < input.heads; ++head) {
        matmul_transposed(weights(input, queries, head).col_range(0, out.rows),
                          input.value.col_range(head * width, width), out.col_range(head * width, width));
    }
}

void Attention::backward(const AttentionInput& input, ConstMatrix upstream, const AttentionGradient& gradient) {
    const size_t width = head_width(input), count = input.query.rows;
    const Matrix queries = transposed(input.query, queries_), outputs = transposed(upstream, upstream_);
    const Matrix scores = weight_gradient_.view(input.key.rows, queries.cols);
    for (size_t head = 0; head < input.heads; ++head) {
        const auto part = [&](auto matrix) { return matrix.col_range(head * width, width); };
        const Matrix weight = weights(input, queries, head);
        matmul(weight.col_range(0, count), part(upstream), part(gradient.value), Into::accumulate);
        matmul(part(input.value), outputs.row_range(head * width, width), scores);
        HWY_DYNAMIC_DISPATCH(softmax_columns_backward)(weight, score_scale(input), scores);
        matmul(scores.col_range(0, count), part(input.query), part(gradient.key), Into::accumulate);
        matmul_transposed(scores.col_range(0, count), part(input.key), part(gradient.query));
    }
}

}  // namespace mote
#endif
