#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/vec.hpp"

namespace mote {

/// The features and the correction are written once, over a `Math`. This one works on a single particle, and
/// training/autodiff/tensor_math.hpp on all at once, with gradients.
struct NativeMath {
    using Scalar = float;
    using Vector = Vec3;
    using Row = std::span<const float>;

    static float dot(Vec3 a, Vec3 b) { return mote::dot(a, b); }
    static Vec3 vector(float x, float y, float z) { return {x, y, z}; }

    /// The first coefficient, plus the others times the row.
    static float affine(Row row, std::span<const float> coefficients) {
        return std::inner_product(row.begin(), row.end(), coefficients.begin() + 1, coefficients[0]);
    }
    static float rsqrt(float x) { return 1 / std::sqrt(x); }
    static float tanh(float x) { return std::tanh(x); }
    static float sigmoid(float x) { return 1 / (1 + std::exp(std::min(-x, 40.0F))); }
    static float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(std::max(x, -40.0F))); }
    static float clamp(float x, float low, float high) { return std::clamp(x, low, high); }

    /// `value` where both conditions hold, and `x` elsewhere.
    static float replace(float x, bool first, bool second, float value) { return first && second ? value : x; }
};

}  // namespace mote
