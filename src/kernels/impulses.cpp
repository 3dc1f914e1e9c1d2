#include "kernels/impulses.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/impulses.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {
namespace {

using Spring = SpringElements::Spring;
using Four = hn::Vec<Quad>;

HWY_INLINE Four load(const Padded& from) { return hn::Load(Quad(), reinterpret_cast<const float*>(&from)); }
HWY_INLINE void store(Four value, Padded& to) { hn::Store(value, Quad(), reinterpret_cast<float*>(&to)); }
HWY_INLINE void add(Four scale, Four value, Padded& to) { store(hn::MulAdd(scale, value, load(to)), to); }
HWY_INLINE void subtract(Four scale, Four value, Padded& from) { store(hn::NegMulAdd(scale, value, load(from)), from); }

/// (x, y, z) becomes (y, z, x).
HWY_INLINE Four cycled(Four a) { return hn::Per4LaneBlockShuffle<3, 0, 2, 1>(a); }

/// The sum of each vector's first three lanes.
HWY_INLINE Four sums(Four (&values)[4]) {
    transpose_quads(values);
    return hn::Add(hn::Add(values[0], values[1]), values[2]);
}

/// Four springs at once, with a lane for each while their tensions are found.
HWY_INLINE void four_spring_impulses(const Spring* springs, const Node* nodes, float* dashpots, Padded* impulse) {
    const Quad d;
    Four offset[4], squares[4], products[4], gains[4];
    for (size_t k = 0; k < 4; ++k) {
        const Node &a = nodes[springs[k].a], &b = nodes[springs[k].b];
        offset[k] = hn::Sub(load(b.position), load(a.position));
        squares[k] = hn::Mul(offset[k], offset[k]);
        products[k] = hn::Mul(offset[k], hn::Sub(load(b.velocity), load(a.velocity)));
        gains[k] = hn::LoadU(d, &springs[k].length);
    }
    transpose_quads(gains);
    const auto one = hn::Set(d, 1),
               per_length = hn::Div(one, hn::Sqrt(hn::Add(sums(squares), hn::Set(d, length_epsilon))));
    const auto rate = hn::Mul(hn::Mul(sums(products), per_length), per_length);
    const auto dashpot = hn::MulAdd(gains[3], hn::LoadU(d, dashpots), hn::Mul(gains[2], rate));
    hn::StoreU(dashpot, d, dashpots);
    const auto tension = hn::MulAdd(gains[1], hn::NegMulAdd(gains[0], per_length, one), dashpot);
    const Four each[4]{hn::Broadcast<0>(tension), hn::Broadcast<1>(tension), hn::Broadcast<2>(tension),
                       hn::Broadcast<3>(tension)};
    for (size_t k = 0; k < 4; ++k) {
        add(each[k], offset[k], impulse[springs[k].a]);
        subtract(each[k], offset[k], impulse[springs[k].b]);
    }
}

void spring_terms(std::span<const Spring> springs, const Node* nodes, float* dashpots, Padded* impulse) {
    const size_t whole = springs.size() / 4 * 4, left = springs.size() - whole;
    for (size_t k = 0; k < whole; k += 4) four_spring_impulses(&springs[k], nodes, dashpots + k, impulse);
    if (left == 0) return;
    std::array<Spring, 4> last{};
    std::array<float, 4> last_dashpots{};
    std::copy_n(&springs[whole], left, last.begin());
    std::copy_n(dashpots + whole, left, last_dashpots.begin());
    four_spring_impulses(last.data(), nodes, last_dashpots.data(), impulse);
    std::copy_n(last_dashpots.begin(), left, dashpots + whole);
}

void volume_terms(std::span<const SpringElements::Cell> cells, const Node* nodes, Padded* impulse) {
    const Quad d;
    const auto cross = [](Four a, Four b) HWY_ATTR { return cycled(hn::MulSub(a, cycled(b), hn::Mul(cycled(a), b))); };
    for (const SpringElements::Cell& cell : cells) {
        const auto first = load(nodes[cell.a].position), u = hn::Sub(load(nodes[cell.b].position), first),
                   v = hn::Sub(load(nodes[cell.c].position), first), w = hn::Sub(load(nodes[cell.d].position), first);
        const auto vw = cross(v, w), wu = cross(w, u), uv = cross(u, v);
        const auto net_pressure =
            hn::NegMulAdd(hn::Set(d, cell.bulk), hn::SumOfLanes(d, hn::Mul(u, vw)), hn::Set(d, cell.pressure));
        subtract(net_pressure, hn::Add(hn::Add(vw, wu), uv), impulse[cell.a]);
        add(net_pressure, vw, impulse[cell.b]);
        add(net_pressure, wu, impulse[cell.c]);
        add(net_pressure, uv, impulse[cell.d]);
    }
}

void bending_terms(const SpringElements& net, const Node* nodes, Padded* impulse) {
    const Quad d;
    const SpringElements::Term* all = net.terms.data();
    for (const SpringElements::Bend& bend : net.bends) {
        const std::span terms(all + bend.begin, all + bend.end);
        auto laplacian = hn::Zero(d), rate = hn::Zero(d);
        for (const auto& [i, weight] : terms) {
            laplacian = hn::MulAdd(hn::Set(d, weight), load(nodes[i].position), laplacian);
            rate = hn::MulAdd(hn::Set(d, weight), load(nodes[i].velocity), rate);
        }
        const auto force = hn::MulAdd(hn::Set(d, bend.stiffness), laplacian, hn::Mul(hn::Set(d, bend.damping), rate));
        for (const auto& [i, weight] : terms) subtract(hn::Set(d, weight), force, impulse[i]);
    }
}

}  // namespace

void net_impulses(const SpringElements& net, const Node* nodes, float* dashpots, Padded* impulse) {
    spring_terms(net.springs, nodes, dashpots, impulse);
    volume_terms(net.cells, nodes, impulse);
    bending_terms(net, nodes, impulse);
}

void advance_nodes(std::span<Node> nodes, const Padded* kick, const float* mobility, float time, Padded* impulse) {
    const Quad d;
    for (size_t i = 0; i < nodes.size(); ++i) {
        const auto velocity =
            hn::MulAdd(hn::Set(d, mobility[i]), load(impulse[i]), hn::Add(load(nodes[i].velocity), load(kick[i])));
        store(velocity, nodes[i].velocity);
        add(hn::Set(d, time), velocity, nodes[i].position);
        store(hn::Zero(d), impulse[i]);
    }
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(net_impulses);
HWY_EXPORT(advance_nodes);

void add_impulses(const SpringElements& net, std::span<const Node> nodes, std::span<float> dashpots,
                  std::span<Padded> impulse) {
    HWY_DYNAMIC_DISPATCH(net_impulses)(net, nodes.data(), dashpots.data(), impulse.data());
}

void integrate_nodes(std::span<Node> nodes, std::span<const Padded> kick, std::span<const float> mobility, float time,
                     std::span<Padded> impulse) {
    HWY_DYNAMIC_DISPATCH(advance_nodes)(nodes, kick.data(), mobility.data(), time, impulse.data());
}

}  // namespace mote
#endif
