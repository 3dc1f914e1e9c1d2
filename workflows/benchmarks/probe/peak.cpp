#include "stages.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peak.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {

double peak_loop(size_t iterations) {
    constexpr size_t chains = 12;
    const Full d;
    const auto factor = hn::Set(d, 1 - 1 / static_cast<float>(iterations + 2)), term = hn::Sub(hn::Set(d, 1), factor);
    hn::Vec<Full> sum[chains];
    for (size_t k = 0; k < chains; ++k) sum[k] = hn::Iota(d, static_cast<float>(k));
    for (size_t iteration = 0; iteration < iterations; ++iteration) {
        HWY_UNROLL(12)
        for (auto& value : sum) value = hn::MulAdd(value, factor, term);
    }
    for (size_t k = 1; k < chains; ++k) sum[0] = hn::Add(sum[0], sum[k]);
    return hn::ReduceSum(d, sum[0]) > 0 ? 2.0 * chains * static_cast<double>(hn::Lanes(d) * iterations) : 0;
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(peak_loop);

double run_peak_loop(size_t iterations) { return HWY_DYNAMIC_DISPATCH(peak_loop)(iterations); }

}  // namespace mote
#endif
