#include "kernels/rowwise.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rowwise.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {
namespace {

template <class D>
HWY_INLINE hn::Vec<D> sigmoid(D d, hn::Vec<D> x) {
    const auto one = hn::Set(d, 1);
    return hn::Div(one, hn::Add(one, bounded_exp(d, hn::Neg(x))));
}

HWY_INLINE float inverse_rms(const float* x, size_t count) {
    return 1 / std::sqrt(dot_product(x, x, count) / static_cast<float>(count) + rms_epsilon);
}

}  // namespace

void rms_norm_rows(ConstMatrix x, Matrix y) {
    for (size_t row = 0; row < x.rows; ++row) {
        const float scale = inverse_rms(x[row], x.cols);
        for_lanes(0, x.cols, [&](auto d, size_t i) HWY_ATTR {
            hn::StoreU(hn::Mul(hn::LoadU(d, x[row] + i), hn::Set(d, scale)), d, y[row] + i);
        });
    }
}

void rms_norm_backward_rows(ConstMatrix x, ConstMatrix dy, Matrix dx) {
    for (size_t row = 0; row < x.rows; ++row) {
        const float scale = inverse_rms(x[row], x.cols);
        const float along = dot_product(x[row], dy[row], x.cols) * scale * scale / static_cast<float>(x.cols);
        for_lanes(0, x.cols, [&](auto d, size_t i) HWY_ATTR {
            const auto across = hn::NegMulAdd(hn::LoadU(d, x[row] + i), hn::Set(d, along), hn::LoadU(d, dy[row] + i));
            hn::StoreU(hn::Mul(across, hn::Set(d, scale)), d, dx[row] + i);
        });
    }
}

void silu_rows(ConstMatrix x, Matrix y) {
    for (size_t row = 0; row < x.rows; ++row) {
        for_lanes(0, x.cols, [&](auto d, size_t i) HWY_ATTR {
            const auto a = hn::LoadU(d, x[row] + i);
            hn::StoreU(hn::Mul(a, sigmoid(d, a)), d, y[row] + i);
        });
    }
}

void gate_rows(ConstMatrix x, Matrix y) {
    for (size_t row = 0; row < x.rows; ++row) {
        for_lanes(0, y.cols, [&](auto d, size_t i) HWY_ATTR {
            const auto a = hn::LoadU(d, x[row] + i), b = hn::LoadU(d, x[row] + y.cols + i);
            hn::StoreU(hn::Mul(hn::Mul(a, b), sigmoid(d, a)), d, y[row] + i);
        });
    }
}

void gate_backward_rows(ConstMatrix x, ConstMatrix dy, Matrix dx) {
    for (size_t row = 0; row < x.rows; ++row) {
        for_lanes(0, dy.cols, [&](auto d, size_t i) HWY_ATTR {
            const auto a = hn::LoadU(d, x[row] + i), b = hn::LoadU(d, x[row] + dy.cols + i);
            const auto upstream = hn::LoadU(d, dy[row] + i), s = sigmoid(d, a), activation = hn::Mul(a, s);
            const auto slope = hn::MulAdd(activation, hn::Sub(hn::Set(d, 1), s), s);
            hn::StoreU(hn::Mul(hn::Mul(upstream, b), slope), d, dx[row] + i);
            hn::StoreU(hn::Mul(upstream, activation), d, dx[row] + dy.cols + i);
        });
    }
}

void rotate_rows(ConstMatrix x, ConstMatrix cos_sin, float sign, Matrix y) {
    const size_t half = cos_sin.cols / 2;
    for (size_t row = 0; row < x.rows; ++row) {
        for_lanes(0, half, [&](auto d, size_t i) HWY_ATTR {
            const auto c = hn::LoadU(d, cos_sin[row] + i);
            const auto s = hn::Mul(hn::LoadU(d, cos_sin[row] + half + i), hn::Set(d, sign));
            for (size_t col = i; col < x.cols; col += cos_sin.cols) {
                const auto a = hn::LoadU(d, x[row] + col), b = hn::LoadU(d, x[row] + col + half);
                hn::StoreU(hn::NegMulAdd(b, s, hn::Mul(a, c)), d, y[row] + col);
                hn::StoreU(hn::MulAdd(a, s, hn::Mul(b, c)), d, y[row] + col + half);
            }
        });
    }
}

void cos_sin_rows(Matrix cos_sin) {
    const size_t half = cos_sin.cols / 2;
    for (size_t row = 0; row < cos_sin.rows; ++row) {
        for_lanes(0, half, [&](auto d, size_t i) HWY_ATTR {
            auto sine = hn::Zero(d), cosine = sine;
            hn::SinCos(d, hn::LoadU(d, cos_sin[row] + i), sine, cosine);
            hn::StoreU(cosine, d, cos_sin[row] + i);
            hn::StoreU(sine, d, cos_sin[row] + half + i);
        });
    }
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(rms_norm_rows);
HWY_EXPORT(rms_norm_backward_rows);
HWY_EXPORT(silu_rows);
HWY_EXPORT(gate_rows);
HWY_EXPORT(gate_backward_rows);
HWY_EXPORT(rotate_rows);
HWY_EXPORT(cos_sin_rows);

void rms_norm(ConstMatrix x, Matrix y) { HWY_DYNAMIC_DISPATCH(rms_norm_rows)(x, y); }
void rms_norm_backward(ConstMatrix x, ConstMatrix dy, Matrix dx) {
    HWY_DYNAMIC_DISPATCH(rms_norm_backward_rows)(x, dy, dx);
}
void silu(ConstMatrix x, Matrix y) { HWY_DYNAMIC_DISPATCH(silu_rows)(x, y); }
void gate(ConstMatrix x, Matrix y) { HWY_DYNAMIC_DISPATCH(gate_rows)(x, y); }
void gate_backward(ConstMatrix x, ConstMatrix dy, Matrix dx) { HWY_DYNAMIC_DISPATCH(gate_backward_rows)(x, dy, dx); }
void rotate(ConstMatrix x, ConstMatrix cos_sin, float sign, Matrix y) {
    HWY_DYNAMIC_DISPATCH(rotate_rows)(x, cos_sin, sign, y);
}
void angles_to_cos_sin(Matrix cos_sin) { HWY_DYNAMIC_DISPATCH(cos_sin_rows)(cos_sin); }

}  // namespace mote
#endif
