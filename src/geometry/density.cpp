#include "geometry/density.hpp"

#include "core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "geometry/density.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {

void add_splines(const PairBatch& pairs, float length, float volume, const PairBatch::Column* velocity,
                 const PairBatch::Column* normal, DensitySum& sum) {
    const Full d;
    auto density = hn::Zero(d), rate = density, squares = density;
    Triple gradient{{density, density, density}};
    for (size_t i = 0; i < pairs.count; i += hn::Lanes(d)) {
        Triple offset = load_triple(pairs.offset.data(), i);
        for (size_t axis = 0; axis < 3; ++axis) {
            offset.axis[axis] = hn::Mul(offset.axis[axis], hn::Set(d, length));
            if (normal == nullptr) continue;
            offset.axis[axis] = hn::NegMulAdd(hn::Load(d, &normal[axis][i]), hn::Set(d, 0.5F), offset.axis[axis]);
        }
        const auto squared = dot(offset, offset), q = hn::Sqrt(hn::Add(squared, hn::Set(d, 1e-12F)));
        const auto outer = hn::ZeroIfNegative(hn::Sub(hn::Set(d, density_reach), q)),
                   inner = hn::ZeroIfNegative(hn::Sub(hn::Set(d, 1), q));
        const auto wide = hn::Mul(hn::Mul(outer, outer), hn::Set(d, 0.25F)), narrow = hn::Mul(inner, inner);
        const auto weight = hn::IfThenElseZero(hn::FirstN(d, pairs.count - i),
                                               hn::Mul(hn::Load(d, &pairs.weight[i]), hn::Set(d, volume)));
        const auto slope = hn::Div(hn::Mul(hn::Mul(weight, hn::Set(d, 3)), hn::Sub(wide, narrow)), q);
        density = hn::MulAdd(weight, hn::MulSub(wide, outer, hn::Mul(narrow, inner)), density);
        squares = hn::MulAdd(hn::Mul(slope, slope), squared, squares);
        if (velocity != nullptr) rate = hn::NegMulAdd(slope, dot(offset, load_triple(velocity, i)), rate);
        for (size_t axis = 0; axis < 3; ++axis) {
            gradient.axis[axis] = hn::MulAdd(slope, offset.axis[axis], gradient.axis[axis]);
        }
    }
    sum.density += hn::ReduceSum(d, density);
    sum.rate += hn::ReduceSum(d, rate);
    sum.squares += hn::ReduceSum(d, squares);
    for (size_t axis = 0; axis < 3; ++axis) sum.gradient[axis] += hn::ReduceSum(d, gradient.axis[axis]);
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(add_splines);

namespace {

using Image = PeriodicSearch::Image;
using Points = std::span<const uint32_t>;

constexpr size_t tile = 128;

}  // namespace

void DensitySum::add(const PairBatch& pairs, float length, float volume, const PairBatch::Column* velocity,
                     const PairBatch::Column* normal) {
    HWY_DYNAMIC_DISPATCH(add_splines)(pairs, length, volume * peak_, velocity, normal, *this);
}

DensitySum DensityField::sum_walls(const Walls& walls, Vec3 position, Vec3 velocity, bool behind,
                                   Worker& worker) const {
    const Boundary& boundary = walls.boundary();
    const float per_spacing = 1 / scene_.spacing;
    PairBatch& pairs = worker.pairs;
    DensitySum sum(scene_.dimension);
    walls.samples().each_image(position, worker.found, [&](const Image& image) {
        in_batches(image.points, pairs, [&](Points part) {
            gather_local(part, image.positions, image.center, {}, per_spacing, pairs.offset.data());
            gather_local(part, boundary.normal.data(), {}, {}, 1, &pairs.channel[sample_normal]);
            gather_local(part, boundary.velocity.empty() ? nullptr : boundary.velocity.data(), velocity, {}, 1,
                         &pairs.channel[sample_velocity]);
            for (size_t k = 0; k < part.size(); ++k) {
                pairs.weight[k] = boundary.area[part[k]];
                if (behind && dot(image.offset(part[k]), boundary.normal[part[k]]) > 0) reverse_normal(pairs, k);
            }
            sum.add(pairs, 1, per_spacing * (scene_.dimension == 3 ? per_spacing : 1), &pairs.channel[sample_velocity],
                    &pairs.channel[sample_normal]);
        });
    });
    sum.squares = 0;  // walls do not give way
    return sum;
}

void DensityField::measure(const State& state, const Walls& walls, std::span<const uint8_t> behind) {
    positions_ = state.position;
    search_.build(positions_, density_reach * scene_.spacing, scene_.box.period());
    points_.resize(state.size());
    workers_.resize(thread_count());
    const size_t most = std::max(state.size(), walls.boundary().size());
    for (Worker& worker : workers_) worker.found.resize(CellList::buffer_size(most));
    parallel_tiles(state.size(), tile, [&](size_t begin, size_t count, size_t index) {
        Worker& worker = workers_[index];
        PairBatch& pairs = worker.pairs;
        for (auto i = static_cast<uint32_t>(begin); i < begin + count; ++i) {
            DensitySum sum =
                sum_walls(walls, positions_[i], state.velocity[i], !behind.empty() && behind[i] != 0, worker);
            search_.each_image(positions_[i], worker.found, [&](const Image& image) {
                in_batches(image.points, pairs, [&](Points part) {
                    gather_local(part, image.positions, image.center, {}, 1 / scene_.spacing, pairs.offset.data());
                    gather_local(part, state.velocity.data(), state.velocity[i], {}, 1,
                                 &pairs.channel[particle_velocity]);
                    weigh_others(part, image.home ? i : no_point, 1, pairs);
                    sum.add(pairs, 1, 1, &pairs.channel[particle_velocity]);
                });
            });
            points_[i] = {sum.density, sum.rate, sum.squares + squared_norm(sum.gradient), sum.gradient};
        }
    });
}

/// A particle's own weight multiplies the gradient that was measured. So only weighted neighbours are looked for, and
/// there are often few.
std::span<const Vec3> DensityField::gradient(std::span<const float> weights) {
    gradient_.resize(positions_.size());
    weighted_.reserve(positions_.size());
    weights_.reserve(positions_.size());
    weighted_.clear();
    weights_.clear();
    for (size_t i = 0; i < weights.size(); ++i) {
        if (weights[i] == 0) continue;
        weighted_.push_back(positions_[i]);
        weights_.push_back(weights[i]);
    }
    search_.build(weighted_, density_reach * scene_.spacing, scene_.box.period());
    parallel_tiles(positions_.size(), tile, [&](size_t begin, size_t count, size_t index) {
        PairBatch& pairs = workers_[index].pairs;
        for (size_t i = begin; i < begin + count; ++i) {
            DensitySum sum(scene_.dimension);
            search_.each_image(positions_[i], workers_[index].found, [&](const Image& image) {
                in_batches(image.points, pairs, [&](Points part) {
                    gather_local(part, image.positions, image.center, {}, 1 / scene_.spacing, pairs.offset.data());
                    for (size_t k = 0; k < part.size(); ++k) pairs.weight[k] = weights_[part[k]];
                    sum.add(pairs, 1, 1, nullptr);
                });
            });
            gradient_[i] = sum.gradient + weights[i] * points_[i].gradient;
        }
    });
    return gradient_;
}

}  // namespace mote
#endif
