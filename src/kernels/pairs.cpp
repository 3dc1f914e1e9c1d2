#include "kernels/pairs.hpp"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pairs.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

// The loops run to the next whole vector, for which the columns have room. What they write there is finite.
HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {

void gather_columns(std::span<const uint32_t> points, const Vec3* vectors, Vec3 origin, const Basis& frame, float scale,
                    PairBatch::Column* columns) {
    const Full d;
    // Copying rows and then shuffling them is several times faster than the gather instructions.
    HWY_ALIGN_MAX float rows[3 * (PairBatch::capacity + 16)];
    const size_t count = vectors != nullptr ? points.size() : 0;
    HWY_UNROLL(4)
    for (size_t k = 0; k < count; ++k) std::memcpy(rows + 3 * k, vectors + points[k], sizeof(Vec3));
    const std::array<Vec3, 3> axes{scale * frame.axis[0], scale * frame.axis[1], scale * frame.axis[2]};
    for (size_t i = 0; i < points.size(); i += hn::Lanes(d)) {
        auto x = hn::Zero(d), y = x, z = x;
        if (vectors != nullptr) hn::LoadInterleaved3(d, rows + 3 * i, x, y, z);
        const auto used = hn::FirstN(d, points.size() - i);
        x = hn::IfThenElseZero(used, hn::Sub(x, hn::Set(d, origin.x)));
        y = hn::IfThenElseZero(used, hn::Sub(y, hn::Set(d, origin.y)));
        z = hn::IfThenElseZero(used, hn::Sub(z, hn::Set(d, origin.z)));
        for (size_t axis = 0; axis < 3; ++axis) {
            const auto plane = hn::MulAdd(y, hn::Set(d, axes[axis].y), hn::Mul(z, hn::Set(d, axes[axis].z)));
            hn::Store(hn::MulAdd(x, hn::Set(d, axes[axis].x), plane), d, &columns[axis][i]);
        }
    }
}

void weigh_columns(std::span<const uint32_t> points, uint32_t self, float weight, PairBatch& pairs) {
    const Full d;
    const hn::RebindToUnsigned<Full> du;
    for (size_t i = 0; i < points.size(); i += hn::Lanes(d)) {
        const auto other = hn::Ne(hn::LoadN(du, &points[i], points.size() - i), hn::Set(du, self));
        hn::Store(hn::IfThenElseZero(hn::RebindMask(d, other), hn::Set(d, weight)), d, &pairs.weight[i]);
    }
}

void particle_columns(PairBatch& pairs, float creep) {
    const Full d;
    const auto one = hn::Set(d, 1);
    for (size_t i = 0; i < pairs.count; i += hn::Lanes(d)) {
        const Triple offset = load_triple(pairs.offset.data(), i),
                     velocity = load_triple(&pairs.channel[particle_velocity], i);
        const auto per_speed = hn::Div(one, hn::Sqrt(hn::Add(dot(velocity, velocity), hn::Set(d, creep * creep))));
        const auto inside = hn::ZeroIfNegative(hn::NegMulAdd(
            dot(offset, offset), hn::Set(d, crowding_base * crowding_narrowing), hn::Set(d, crowding_base)));
        hn::Store(one, d, &pairs.channel[particle_one][i]);
        for (size_t axis = 0; axis < 3; ++axis) {
            hn::Store(hn::Mul(velocity.axis[axis], per_speed), d, &pairs.channel[particle_direction + axis][i]);
        }
        hn::Store(hn::Mul(inside, hn::Mul(inside, inside)), d, &pairs.channel[particle_crowding][i]);
    }
}

void sample_columns(PairBatch& pairs, PairBatch::Column& sharp, std::array<float, lattice_channels>& sums) {
    const Full d;
    const auto one = hn::Set(d, 1);
    hn::Vec<Full> total[lattice_channels];
    for (auto& sum : total) sum = hn::Zero(d);
    for (size_t i = 0; i < pairs.count; i += hn::Lanes(d)) {
        const Triple offset = load_triple(pairs.offset.data(), i);
        hn::Store(one, d, &pairs.channel[sample_one][i]);
        hn::Store(
            hn::Mul(dot(offset, load_triple(&pairs.channel[sample_normal], i)), hn::Set(d, -sample_distance_gain)), d,
            &pairs.channel[sample_distance][i]);
        auto inside = hn::Sub(one, dot(offset, offset));
        inside = hn::IfThenElseZero(hn::Gt(inside, hn::Set(d, wall_cutoff)), inside);
        static_assert(wall_sharpness == 12);
        const auto cubed = hn::Mul(inside, hn::Mul(inside, inside)), sixth = hn::Mul(cubed, cubed);
        const auto weight = hn::IfThenElseZero(hn::FirstN(d, pairs.count - i),
                                               hn::Mul(hn::Load(d, &pairs.weight[i]), hn::Mul(sixth, sixth)));
        hn::StoreU(weight, d, &sharp[i]);
        for (size_t c = 0; c < lattice_channels; ++c) {
            total[c] = hn::MulAdd(weight, hn::Load(d, &pairs.channel[c][i]), total[c]);
        }
    }
    for (size_t c = 0; c < lattice_channels; ++c) sums[c] += hn::ReduceSum(d, total[c]);
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(gather_columns);
HWY_EXPORT(weigh_columns);
HWY_EXPORT(particle_columns);
HWY_EXPORT(sample_columns);

void gather_local(std::span<const uint32_t> points, const Vec3* vectors, Vec3 origin, const Basis& frame, float scale,
                  PairBatch::Column* columns) {
    HWY_DYNAMIC_DISPATCH(gather_columns)(points, vectors, origin, frame, scale, columns);
}

void weigh_others(std::span<const uint32_t> points, uint32_t self, float weight, PairBatch& pairs) {
    HWY_DYNAMIC_DISPATCH(weigh_columns)(points, self, weight, pairs);
}

void complete_particle_channels(PairBatch& pairs, float creep) { HWY_DYNAMIC_DISPATCH(particle_columns)(pairs, creep); }

void complete_sample_channels(PairBatch& pairs, PairBatch::Column& sharp, std::array<float, lattice_channels>& sums) {
    HWY_DYNAMIC_DISPATCH(sample_columns)(pairs, sharp, sums);
}

}  // namespace mote
#endif
