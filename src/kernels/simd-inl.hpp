// Helpers for the Highway kernels. Compiled once for each SIMD target, hence the toggling guard.
#if defined(MOTE_KERNELS_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MOTE_KERNELS_SIMD_INL
#undef MOTE_KERNELS_SIMD_INL
#else
#define MOTE_KERNELS_SIMD_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Full = hn::CappedTag<float, 16>;

/// Calls body(tag, i) over [begin, end) with ever narrower vectors, so that nothing past the end is touched.
template <class Body>
HWY_INLINE void for_lanes(size_t begin, size_t end, const Body& body) {
    const Full full;
    const hn::CappedTag<float, 4> four;
    const hn::CappedTag<float, 1> one;
    size_t i = begin;
    for (; i + hn::Lanes(full) <= end; i += hn::Lanes(full)) body(full, i);
    for (; i + hn::Lanes(four) <= end; i += hn::Lanes(four)) body(four, i);
    for (; i < end; ++i) body(one, i);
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
