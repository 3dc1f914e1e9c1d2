// Helpers for the Highway kernels. Compiled once for each SIMD target, hence the toggling guard.
#if defined(MOTE_KERNELS_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MOTE_KERNELS_SIMD_INL
#undef MOTE_KERNELS_SIMD_INL
#else
#define MOTE_KERNELS_SIMD_INL
#endif

#include <hwy/highway.h>

#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Full = hn::CappedTag<float, 16>;
using Quad = hn::FixedTag<float, 4>;

/// Calls body(tag, i) over [begin, end) with ever narrower vectors, so that nothing past the end is touched.
template <class Body>
HWY_INLINE void for_lanes(size_t begin, size_t end, const Body& body) {
    const Full full;
    const hn::CappedTag<float, 8> eight;
    const hn::CappedTag<float, 4> four;
    const hn::CappedTag<float, 1> one;
    size_t i = begin;
    for (; i + hn::Lanes(full) <= end; i += hn::Lanes(full)) body(full, i);
    if constexpr (hn::MaxLanes(full) > 8) {
        for (; i + 8 <= end; i += 8) body(eight, i);
    }
    for (; i + hn::Lanes(four) <= end; i += hn::Lanes(four)) body(four, i);
    for (; i < end; ++i) body(one, i);
}

HWY_INLINE void transpose_quads(hn::Vec<Quad> (&rows)[4]) {
    const Quad d;
    const auto a = hn::InterleaveLower(d, rows[0], rows[2]), b = hn::InterleaveLower(d, rows[1], rows[3]);
    const auto c = hn::InterleaveUpper(d, rows[0], rows[2]), e = hn::InterleaveUpper(d, rows[1], rows[3]);
    rows[0] = hn::InterleaveLower(d, a, b);
    rows[1] = hn::InterleaveUpper(d, a, b);
    rows[2] = hn::InterleaveLower(d, c, e);
    rows[3] = hn::InterleaveUpper(d, c, e);
}

/// e^x, with x clamped to ±40, which keeps slow subnormal numbers out of later products. That also saves the range
/// handling that is half the cost of Highway's Exp. The polynomial for 2^f is good to 1e-7.
template <class D>
HWY_INLINE hn::Vec<D> bounded_exp(D d, hn::Vec<D> x) {
    const hn::RebindToSigned<D> di;
    const auto power =
        hn::Mul(hn::Min(hn::Max(x, hn::Set(d, -40)), hn::Set(d, 40)), hn::Set(d, std::numbers::log2e_v<float>));
    const auto whole = hn::NearestInt(power);
    const auto f = hn::Sub(power, hn::ConvertTo(d, whole));
    auto sum = hn::MulAdd(f, hn::Set(d, 0.00132647269F), hn::Set(d, 0.00967151266F));
    for (const float factor : {0.0555073374F, 0.240222421F, 0.693146978F, 1.0F})
        sum = hn::MulAdd(f, sum, hn::Set(d, factor));
    return hn::BitCast(d, hn::Add(hn::BitCast(di, sum), hn::ShiftLeft<23>(whole)));
}

/// Vectors in space, one in each lane.
struct Triple {
    hn::Vec<Full> axis[3];
};

template <class Column>
HWY_INLINE Triple load_triple(const Column* columns, size_t i) {
    const Full d;
    return {{hn::Load(d, &columns[0][i]), hn::Load(d, &columns[1][i]), hn::Load(d, &columns[2][i])}};
}

HWY_INLINE hn::Vec<Full> dot(const Triple& a, const Triple& b) {
    return hn::MulAdd(a.axis[0], b.axis[0], hn::MulAdd(a.axis[1], b.axis[1], hn::Mul(a.axis[2], b.axis[2])));
}

HWY_INLINE float dot_product(const float* a, const float* b, size_t count) {
    const Full d;
    auto sum = hn::Zero(d);
    size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        sum = hn::MulAdd(hn::LoadU(d, a + i), hn::LoadU(d, b + i), sum);
    }
    float total = hn::ReduceSum(d, sum);
    for (; i < count; ++i) total += a[i] * b[i];
    return total;
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
