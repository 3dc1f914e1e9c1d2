#include "kernels/lattice.hpp"

#include <algorithm>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/lattice.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

// The loops run to the next whole vector: the arrays have room, and what lies past `count` is never used.
HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {

void map_to_cube(PairBatch& pairs) {
    const Full d;
    const auto one = hn::Set(d, 1), tiny = hn::Set(d, 1e-12F);
    for (size_t i = 0; i < pairs.count; i += hn::Lanes(d)) {
        const auto x = hn::Load(d, &pairs.offset[0][i]), y = hn::Load(d, &pairs.offset[1][i]);
        const auto z = hn::Load(d, &pairs.offset[2][i]);
        const auto squared = hn::MulAdd(x, x, hn::MulAdd(y, y, hn::MulAdd(z, z, hn::Mul(tiny, tiny))));
        const auto longest = hn::Max(hn::Max(hn::Abs(x), hn::Abs(y)), hn::Max(hn::Abs(z), tiny));
        const auto stretch = hn::Div(hn::Sqrt(squared), longest);
        hn::Store(hn::Mul(x, stretch), d, &pairs.offset[0][i]);
        hn::Store(hn::Mul(y, stretch), d, &pairs.offset[1][i]);
        hn::Store(hn::Mul(z, stretch), d, &pairs.offset[2][i]);
        const auto inside = hn::Max(hn::Sub(one, squared), hn::Zero(d));
        const auto window = hn::Mul(inside, hn::Mul(inside, inside));
        hn::Store(hn::IfThenElseZero(hn::FirstN(d, pairs.count - i), hn::Mul(hn::Load(d, &pairs.weight[i]), window)), d,
                  &pairs.weight[i]);
    }
}

void splat_pairs(const PairBatch& pairs, size_t side, float* bins) {
    constexpr size_t capacity = PairBatch::capacity;
    const Full d;
    const hn::RebindToSigned<Full> di;
    const std::array<size_t, 3> stride{side * side * lattice_channels, side * lattice_channels, lattice_channels};
    HWY_ALIGN_MAX float corner[8][capacity];
    HWY_ALIGN_MAX float halves[2][4 * capacity];
    HWY_ALIGN_MAX int32_t base[capacity];

    const auto one = hn::Set(d, 1), last = hn::Set(d, static_cast<float>(side - 1));
    for (size_t i = 0; i < pairs.count; i += hn::Lanes(d)) {
        hn::Vec<Full> fraction[3][2];
        auto cell = hn::Zero(d);
        for (size_t axis = 0; axis < 3; ++axis) {
            auto along = hn::Mul(hn::Add(hn::Load(d, &pairs.offset[axis][i]), one), hn::Mul(last, hn::Set(d, 0.5F)));
            along = hn::Min(hn::IfThenElseZero(hn::Gt(along, hn::Zero(d)), along), last);  // also catches NaN
            const auto lower = hn::Min(hn::Floor(along), hn::Sub(last, one));
            fraction[axis][1] = hn::Sub(along, lower);
            fraction[axis][0] = hn::Sub(one, fraction[axis][1]);
            cell = hn::MulAdd(lower, hn::Set(d, static_cast<float>(stride[axis])), cell);
        }
        hn::Store(hn::ConvertTo(di, cell), di, base + i);
        const auto weight = hn::Load(d, &pairs.weight[i]);
        for (size_t k = 0; k < 8; ++k) {
            const auto plane = hn::Mul(hn::Mul(weight, fraction[0][k / 4]), fraction[1][k / 2 % 2]);
            hn::Store(hn::Mul(plane, fraction[2][k % 2]), d, corner[k] + i);
        }
        for (size_t half = 0; half < 2; ++half) {
            const auto channel = [&](size_t c) HWY_ATTR { return hn::Load(d, &pairs.channel[4 * half + c][i]); };
            hn::StoreInterleaved4(channel(0), channel(1), channel(2), channel(3), d, halves[half] + 4 * i);
        }
    }

    const hn::CappedTag<float, lattice_channels> dc;
    const size_t count = pairs.count;
    for (size_t i = 0; i < count; ++i) {
        for (size_t c = 0; c < lattice_channels; c += hn::Lanes(dc)) {
#if HWY_MAX_BYTES >= 32
            const hn::Half<decltype(dc)> dh;
            const auto value = hn::Combine(dc, hn::Load(dh, halves[1] + 4 * i), hn::Load(dh, halves[0] + 4 * i));
#else
            const auto value = hn::Load(dc, halves[c / 4] + 4 * i + c % 4);
#endif
            float* origin = bins + base[i] + c;
            HWY_UNROLL(8)
            for (size_t k = 0; k < 8; ++k) {
                float* bin = origin + k / 4 * stride[0] + k / 2 % 2 * stride[1] + k % 2 * lattice_channels;
                hn::StoreU(hn::MulAdd(hn::Set(dc, corner[k][i]), value, hn::LoadU(dc, bin)), dc, bin);
            }
        }
    }
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(map_to_cube);
HWY_EXPORT(splat_pairs);

void ball_to_cube(PairBatch& pairs) { HWY_DYNAMIC_DISPATCH(map_to_cube)(pairs); }

void bin_pairs(const PairBatch& pairs, size_t side, float* bins) {
    HWY_DYNAMIC_DISPATCH(splat_pairs)(pairs, side, bins);
}

void bin_pair_backward(const float* offset, const float* channel, size_t side, const float* upstream,
                       float* offset_gradient, float* channel_gradient) {
    const auto last = static_cast<float>(side - 1);
    std::array<size_t, 3> lower{};
    std::array<float, 3> upper_fraction{}, slope{};
    for (size_t axis = 0; axis < 3; ++axis) {
        const float along = (offset[axis] + 1) * last / 2, inside = along > 0 ? std::min(along, last) : 0;
        lower[axis] = std::min(static_cast<size_t>(inside), side - 2);
        upper_fraction[axis] = inside - static_cast<float>(lower[axis]);
        slope[axis] = inside == along ? last / 2 : 0;
    }
    std::fill_n(offset_gradient, 3, 0.0F);
    std::fill_n(channel_gradient, lattice_channels, 0.0F);
    for (size_t k = 0; k < 8; ++k) {
        const std::array<size_t, 3> up{k / 4, k / 2 % 2, k % 2};
        std::array<float, 3> fraction{};
        size_t cell = 0;
        for (size_t axis = 0; axis < 3; ++axis) {
            fraction[axis] = up[axis] == 1 ? upper_fraction[axis] : 1 - upper_fraction[axis];
            cell = cell * side + lower[axis] + up[axis];
        }
        const float* bin = upstream + cell * lattice_channels;
        float along_channel = 0;
        for (size_t c = 0; c < lattice_channels; ++c) {
            channel_gradient[c] += fraction[0] * fraction[1] * fraction[2] * bin[c];
            along_channel += channel[c] * bin[c];
        }
        for (size_t axis = 0; axis < 3; ++axis) {
            const float others = fraction[(axis + 1) % 3] * fraction[(axis + 2) % 3];
            offset_gradient[axis] += (up[axis] == 1 ? slope[axis] : -slope[axis]) * others * along_channel;
        }
    }
}

}  // namespace mote
#endif
