#include "kernels/matmul.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

#ifndef MOTE_KERNELS_PRODUCT
#define MOTE_KERNELS_PRODUCT
namespace mote {
/// c = a b + bias, with a(i, k) at a[i * a_row + k * a_depth]. Its elements are broadcast, so any layout is as fast.
/// The panels of b's columns start `b_panel` apart.
struct Product {
    const float* a;
    size_t a_row, a_depth;
    ConstMatrix b;
    size_t b_panel;
    const float* bias;
    Matrix c;
    Into into;
};
}  // namespace mote
#endif

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {
namespace {

/// A block of c, Rows by Vectors, kept in registers over the whole depth.
template <size_t Rows, size_t Vectors, class D>
HWY_INLINE void product_block(D d, const Product& p, size_t row, size_t col) {
    const size_t lanes = hn::Lanes(d);
    hn::Vec<D> sum[Rows][Vectors];
    for (size_t v = 0; v < Vectors; ++v) {
        const auto start = p.bias != nullptr ? hn::LoadU(d, p.bias + col + v * lanes) : hn::Zero(d);
        for (size_t r = 0; r < Rows; ++r) sum[r][v] = start;
    }
    const size_t a_row = p.a_row, a_depth = p.a_depth, b_stride = p.b.stride;
    const float* a = p.a + row * a_row;
    const float* b = p.b.data + col / PackedMatrix::panel * p.b_panel + col % PackedMatrix::panel;
    const size_t next = lanes < PackedMatrix::panel ? lanes : p.b_panel;
    HWY_UNROLL(2)
    for (size_t k = p.b.rows; k > 0; --k, a += a_depth, b += b_stride) {
        hn::Vec<D> right[Vectors];
        for (size_t v = 0; v < Vectors; ++v) right[v] = hn::LoadU(d, b + v * next);
        HWY_UNROLL(6)
        for (size_t r = 0; r < Rows; ++r) {
            const auto left = hn::Set(d, a[r * a_row]);
            for (size_t v = 0; v < Vectors; ++v) sum[r][v] = hn::MulAdd(left, right[v], sum[r][v]);
        }
    }
    const bool accumulate = p.into == Into::accumulate;
    const Matrix c = p.c;
    HWY_UNROLL(6)
    for (size_t r = 0; r < Rows; ++r) {
        for (size_t v = 0; v < Vectors; ++v) {
            float* out = c[row + r] + col + v * lanes;
            hn::StoreU(accumulate ? hn::Add(sum[r][v], hn::LoadU(d, out)) : sum[r][v], d, out);
        }
    }
}

template <size_t Vectors, class D>
HWY_NOINLINE void product_columns(D d, const Product& p, size_t row, size_t end, size_t col) {
    for (; row + 6 <= end && row + 8 != end; row += 6) product_block<6, Vectors>(d, p, row, col);
    for (; row + 4 <= end; row += 4) product_block<4, Vectors>(d, p, row, col);
    for (; row < end; ++row) product_block<1, Vectors>(d, p, row, col);
}

}  // namespace

void run_product(const Product& p) {
    constexpr size_t panel = 96;  // rows of a that stay in cache while the columns of b pass
    const Full full;
    const size_t wide = 2 * hn::Lanes(full);
    for (size_t row = 0; row < p.c.rows; row += panel) {
        const size_t end = std::min(row + panel, p.c.rows);
        size_t col = 0;
        if constexpr (hn::MaxLanes(full) == PackedMatrix::panel) {  // with 32 registers, wider blocks fit
            for (; col + 2 * wide <= p.c.cols && col + 3 * wide != p.c.cols; col += 2 * wide)
                product_columns<4>(full, p, row, end, col);
            for (; col + 3 * wide / 2 <= p.c.cols; col += 3 * wide / 2) product_columns<3>(full, p, row, end, col);
        }
        for (; col + wide <= p.c.cols; col += wide) product_columns<2>(full, p, row, end, col);
        for_lanes(col, p.c.cols, [&](auto d, size_t i) HWY_ATTR { product_columns<1>(d, p, row, end, i); });
    }
}

void transpose_blocks(ConstMatrix from, Matrix to) {
    const Quad d;
    const size_t rows = from.rows / 4 * 4, cols = from.cols / 4 * 4;
    for (size_t row = 0; row < rows; row += 4) {
        for (size_t col = 0; col < cols; col += 4) {
            hn::Vec<Quad> block[4];
            for (size_t k = 0; k < 4; ++k) block[k] = hn::LoadU(d, from[row + k] + col);
            transpose_quads(block);
            for (size_t k = 0; k < 4; ++k) hn::StoreU(block[k], d, to[col + k] + row);
        }
    }
    for (size_t row = 0; row < from.rows; ++row) {
        for (size_t col = row < rows ? cols : 0; col < from.cols; ++col) to[col][row] = from[row][col];
    }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(run_product);
HWY_EXPORT(transpose_blocks);
HWY_EXPORT(target_name);

PackedMatrix::PackedMatrix(ConstMatrix weight, const float* row_scale)
    : rows_(weight.rows), cols_(weight.cols), panels_((cols_ + panel - 1) / panel * rows_, panel) {
    float* out = panels_.view(0, 0).data;
    for (size_t col = 0; col < cols_; col += panel) {
        for (size_t row = 0; row < rows_; ++row, out += panel) {
            const float scale = row_scale != nullptr ? row_scale[row] : 1, *from = weight[row] + col;
            std::transform(from, from + std::min(panel, cols_ - col), out, [=](float value) { return scale * value; });
        }
    }
}

void linear(ConstMatrix x, const PackedMatrix& weight, const float* bias, Matrix y, Into into) {
    const ConstMatrix first(weight.data(), weight.rows(), PackedMatrix::panel);
    HWY_DYNAMIC_DISPATCH(run_product)({x.data, x.stride, 1, first, first.rows * first.cols, bias, y, into});
}

void linear(ConstMatrix x, ConstMatrix weight, const float* bias, Matrix y, Into into) {
    HWY_DYNAMIC_DISPATCH(run_product)({x.data, x.stride, 1, weight, PackedMatrix::panel, bias, y, into});
}

void matmul(ConstMatrix a, ConstMatrix b, Matrix c, Into into) { linear(a, b, nullptr, c, into); }

void matmul_transposed(ConstMatrix a, ConstMatrix b, Matrix c, Into into) {
    constexpr size_t slab = 64;  // a is read down its columns, so only a few of its rows fit in cache
    for (size_t k = 0; k == 0 || k < a.rows; k += slab) {
        const ConstMatrix part = b.row_range(k, std::min(slab, a.rows - k));
        HWY_DYNAMIC_DISPATCH(run_product)(
            {a[k], 1, a.stride, part, PackedMatrix::panel, nullptr, c, k == 0 ? into : Into::accumulate});
    }
}

void transpose(ConstMatrix from, Matrix to) { HWY_DYNAMIC_DISPATCH(transpose_blocks)(from, to); }

const char* simd_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace mote
#endif
