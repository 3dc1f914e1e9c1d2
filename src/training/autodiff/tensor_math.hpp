#pragma once

#include <ATen/ops/cat.h>
#include <ATen/ops/softplus.h>

#include "training/autodiff/tensor.hpp"

namespace mote {

/// NativeMath for all particles at once: a scalar is [N,1], a vector [N,3] and a row [N,columns].
struct TensorMath {
    using Scalar = Tensor;
    using Vector = Tensor;
    using Row = Tensor;

    static Tensor dot(const Tensor& a, const Tensor& b) { return row_dot(a, b); }
    static Tensor vector(const Tensor& x, const Tensor& y, const Tensor& z) { return at::cat({x, y, z}, 1); }
    static Tensor affine(const Tensor& row, std::span<const float> coefficients) {
        return coefficients[0] + (row * to_tensor(coefficients.subspan(1))).sum(1, true);
    }
    static Tensor rsqrt(const Tensor& x) { return x.rsqrt(); }
    static Tensor tanh(const Tensor& x) { return x.tanh(); }
    static Tensor sigmoid(const Tensor& x) { return x.sigmoid(); }
    static Tensor softplus(const Tensor& x) { return at::softplus(x); }
    static Tensor clamp(const Tensor& x, float low, float high) { return x.clamp(low, high); }

    static Tensor replace(const Tensor& x, const Tensor& first, const Tensor& second, float value) {
        return x.masked_fill(first & second, value);
    }
};

}  // namespace mote
