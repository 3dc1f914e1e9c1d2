#include "kernels/exchange.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/exchange.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {

using TwinTag = hn::CappedTag<float, 8>;

/// Calls body(j, w_ij, w_ij e_ij, v_j - v_i), and returns the sums of w_ij e_ij and of w_ij.
template <class Body>
HWY_INLINE PairPoint each_pair(const PairNeighbours& near, const Body& body) {
    const TwinTag d;
    const PairPoint& own = near.particles[near.own];
    const auto own_velocity = hn::LoadDup128(d, &own.velocity.x);
    PairPoint sums{};
    for (const uint32_t j : near.points) {
        const PairPoint& other = near.particles[j];
        const Vec3 offset = near.per_radius * (near.positions[j] - near.center);
        const float inside = 1 - squared_norm(offset);
        const float weight = inside * inside * 2 * (own.weight * other.weight) / (own.weight + other.weight);
        body(j, weight, weight * offset, hn::Sub(hn::LoadDup128(d, &other.velocity.x), own_velocity));
        sums.velocity += weight * offset;
        sums.weight += weight;
    }
    return sums;
}

float window_sum(const PairNeighbours& near) {
    float sum = 0;
    for (const uint32_t j : near.points) {
        const float inside = 1 - near.per_radius * near.per_radius * squared_norm(near.positions[j] - near.center);
        sum += inside * inside;
    }
    return sum;
}

void pair_impulses(const PairNeighbours& near, const PairTerms* terms, Twin& impulse, Vec3& imbalance) {
    const TwinTag d;
    const PairTerms& own = terms[near.own];
    for (size_t lane = 0; lane < impulse.size(); lane += hn::Lanes(d)) {
        const auto load = [&](const Twin& twin) HWY_ATTR { return hn::Load(d, &twin[lane]); };
        const auto traction = [&](const PairTerms& of, Vec3 along, auto sum) HWY_ATTR {
            sum = hn::MulAdd(load(of.stress[0]), hn::Set(d, along.x), sum);
            sum = hn::MulAdd(load(of.stress[1]), hn::Set(d, along.y), sum);
            return hn::MulAdd(load(of.stress[2]), hn::Set(d, along.z), sum);
        };
        auto sum = load(impulse);
        const PairPoint sums = each_pair(near, [&](uint32_t j, float weight, Vec3 along, auto relative) HWY_ATTR {
            const auto shear = hn::MulAdd(hn::Add(load(own.viscosity), load(terms[j].viscosity)), relative,
                                          hn::Sub(load(own.push), load(terms[j].push)));
            sum = hn::Add(sum, traction(terms[j], along, hn::Mul(shear, hn::Set(d, weight))));
        });
        hn::Store(traction(own, sums.velocity, sum), d, &impulse[lane]);
        if (lane == 0) imbalance += sums.velocity;
    }
}

void pair_impulses_backward(const PairNeighbours& near, const Twin* grad_impulse, PairTerms& grad, Vec3& imbalance) {
    const TwinTag d;
    for (size_t lane = 0; lane < grad.push.size(); lane += hn::Lanes(d)) {
        const auto load = [&](const Twin& twin) HWY_ATTR { return hn::Load(d, &twin[lane]); };
        auto x = load(grad.stress[0]), y = load(grad.stress[1]), z = load(grad.stress[2]);
        auto push = load(grad.push), viscosity = load(grad.viscosity);
        const auto own = load(grad_impulse[near.own]);
        const PairPoint sums = each_pair(near, [&](uint32_t j, float weight, Vec3 along, auto relative) HWY_ATTR {
            const auto difference = hn::Sub(own, load(grad_impulse[j])),
                       weighted = hn::Mul(difference, hn::Set(d, weight));
            x = hn::MulAdd(difference, hn::Set(d, along.x), x);
            y = hn::MulAdd(difference, hn::Set(d, along.y), y);
            z = hn::MulAdd(difference, hn::Set(d, along.z), z);
            push = hn::Add(push, weighted);
            viscosity = hn::MulAdd(weighted, relative, viscosity);
        });
        hn::Store(x, d, &grad.stress[0][lane]);
        hn::Store(y, d, &grad.stress[1][lane]);
        hn::Store(z, d, &grad.stress[2][lane]);
        hn::Store(push, d, &grad.push[lane]);
        hn::Store(viscosity, d, &grad.viscosity[lane]);
        if (lane == 0) imbalance += sums.velocity;
    }
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(window_sum);
HWY_EXPORT(pair_impulses);
HWY_EXPORT(pair_impulses_backward);

float sum_windows(const PairNeighbours& near) { return HWY_DYNAMIC_DISPATCH(window_sum)(near); }

void add_pair_impulses(const PairNeighbours& near, const PairTerms* terms, Twin& impulse, Vec3& imbalance) {
    HWY_DYNAMIC_DISPATCH(pair_impulses)(near, terms, impulse, imbalance);
}

void add_pair_impulses_backward(const PairNeighbours& near, const Twin* grad_impulse, PairTerms& grad_terms,
                                Vec3& imbalance) {
    HWY_DYNAMIC_DISPATCH(pair_impulses_backward)(near, grad_impulse, grad_terms, imbalance);
}

}  // namespace mote
#endif
