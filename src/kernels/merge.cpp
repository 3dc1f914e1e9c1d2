#include "kernels/merge.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/merge.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {

/// Finds partners for the odd tokens of `run`, which has at most 32 tokens, among the even ones of [begin, end).
void match_run(ConstMatrix tokens, size_t run, size_t run_end, size_t begin, size_t end, uint32_t* target) {
    constexpr float tie_break = 2e-5F;  // per place in the order; far above rounding, far below real differences
    const auto inverse_norm = [&](size_t i) HWY_ATTR {
        return 1 / std::sqrt(dot_product(tokens[i], tokens[i], tokens.cols) + 1e-12F);
    };
    std::array<float, 32> scale{}, best{};
    for (size_t i = run; i < run_end; ++i) {
        target[i] = static_cast<uint32_t>(i / 2);
        scale[i - run] = inverse_norm(i);
        best[i - run] = -INFINITY;
    }
    for (size_t even = begin; even < end; even += 2) {
        const float even_scale = inverse_norm(even);
        for (size_t odd = run + 1; odd < run_end; odd += 2) {
            const auto apart = static_cast<float>(even < odd ? odd - even - 1 : even - odd);
            const float cosine = dot_product(tokens[odd], tokens[even], tokens.cols) * scale[odd - run] * even_scale;
            const float score = cosine - tie_break * std::min(apart, 64.0F);
            const bool better = score > best[odd - run];
            best[odd - run] = better ? score : best[odd - run];
            target[odd] = better ? static_cast<uint32_t>(even / 2) : target[odd];
        }
    }
}

void add_scaled(const float* from, float scale, size_t count, float* to) {
    for_lanes(0, count, [&](auto d, size_t i) HWY_ATTR {
        hn::StoreU(hn::MulAdd(hn::LoadU(d, from + i), hn::Set(d, scale), hn::LoadU(d, to + i)), d, to + i);
    });
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(match_run);
HWY_EXPORT(add_scaled);

void match_tokens(ConstMatrix tokens, size_t window, std::span<uint32_t> target) {
    parallel_tiles(tokens.rows, window == 0 ? tokens.rows : window, [&](size_t begin, size_t count, size_t) {
        parallel_tiles(count, 32, [&](size_t offset, size_t size, size_t) {
            const size_t run = begin + offset;
            HWY_DYNAMIC_DISPATCH(match_run)(tokens, run, run + size, begin, begin + count, target.data());
        });
    });
}

void merge_multiplicity(std::span<const uint32_t> target, std::span<const float> multiplicity, std::span<float> share,
                        std::span<float> merged) {
    std::ranges::fill(merged, 0.0F);
    for (size_t i = 0; i < target.size(); ++i) merged[target[i]] += multiplicity[i];
    for (size_t i = 0; i < target.size(); ++i) share[i] = multiplicity[i] / merged[target[i]];
}

void merge_rows(ConstMatrix rows, std::span<const uint32_t> target, std::span<const float> share, Matrix merged) {
    for (size_t i = 0; i < merged.rows; ++i) std::fill_n(merged[i], merged.cols, 0.0F);
    for (size_t i = 0; i < rows.rows; ++i) {
        HWY_DYNAMIC_DISPATCH(add_scaled)(rows[i], share[i], rows.cols, merged[target[i]]);
    }
}

void merge_rows_backward(ConstMatrix upstream, std::span<const uint32_t> target, std::span<const float> share,
                         Matrix gradient) {
    for (size_t i = 0; i < gradient.rows; ++i) {
        const float* from = upstream[target[i]];
        std::transform(from, from + gradient.cols, gradient[i], [&](float value) { return share[i] * value; });
    }
}

}  // namespace mote
#endif
