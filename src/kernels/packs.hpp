#pragma once

#include <cstdint>

#include "kernels/vectors.hpp"

// Eight elements of a mesh at once, with a lane for each: as floats, or as dual numbers for a directional derivative.
namespace mote {

using Pack = Oct<float>;
using PackIndices = std::array<uint32_t, 8>;

inline Pack operator-(const Pack& a) { return Pack(-a.lanes); }
inline Pack operator/(const Pack& a, const Pack& b) { return Pack(a.lanes / b.lanes); }
inline Pack lesser(const Pack& a, const Pack& b) { return Pack(a.lanes < b.lanes ? a.lanes : b.lanes); }
inline Pack greater(const Pack& a, const Pack& b) { return Pack(a.lanes > b.lanes ? a.lanes : b.lanes); }

/// `value` where a >= b, and 0 elsewhere.
inline Pack where_reaches(const Pack& a, const Pack& b, const Pack& value) {
    return Pack(a.lanes >= b.lanes ? value.lanes : Pack::Lanes{});
}

inline Pack inverse_root(const Pack& a) {
    Pack root;
    for (size_t lane = 0; lane < 8; ++lane) root.lanes[lane] = std::sqrt(a[lane]);
    return Pack(1) / root;
}

struct Dual {
    Dual() = default;
    Dual(const Pack& value) : value(value) {}
    Dual(const Pack& value, const Pack& tangent) : value(value), tangent(tangent) {}

    friend Dual operator+(const Dual& a, const Dual& b) { return {a.value + b.value, a.tangent + b.tangent}; }
    friend Dual operator-(const Dual& a, const Dual& b) { return {a.value - b.value, a.tangent - b.tangent}; }
    friend Dual operator-(const Dual& a) { return {-a.value, -a.tangent}; }
    friend Dual operator*(const Dual& a, const Dual& b) {
        return {a.value * b.value, a.value * b.tangent + a.tangent * b.value};
    }
    friend Dual operator*(const Pack& a, const Dual& b) { return {a * b.value, a * b.tangent}; }
    friend Dual operator*(float a, const Dual& b) { return {a * b.value, a * b.tangent}; }
    friend Dual inverse_root(const Dual& a) {
        const Pack result = inverse_root(a.value);
        return {result, -0.5F * result * result * result * a.tangent};
    }
    friend Dual greater(const Dual& a, const Pack& b) {
        return {greater(a.value, b), where_reaches(a.value, b, a.tangent)};
    }

    Pack value, tangent;
};

/// A vector of one node, with a spare lane.
using Quad [[gnu::vector_size(16)]] = float;

inline Quad quad_of(Vec3 v) { return Quad{v.x, v.y, v.z, 0}; }
inline Vec3 vec_of(Quad q) { return {q[0], q[1], q[2]}; }
inline float dot(Quad a, Quad b) {
    const Quad product = a * b;
    return product[0] + product[1] + product[2];
}

/// The box around some vectors.
struct QuadBounds {
    void include(Quad q) {
        low = q < low ? q : low;
        high = q > high ? q : high;
    }
    float diagonal() const { return std::sqrt(dot(high - low, high - low)); }

    Quad low{INFINITY, INFINITY, INFINITY, 0}, high = -low;
};

/// The vectors of eight nodes, two to a register.
using QuadPairs = std::array<Pack, 4>;

inline QuadPairs load_nodes(const Quad* nodes, const PackIndices& at) {
    const auto pair = [&](size_t k) {
        return Pack(__builtin_shufflevector(nodes[at[k]], nodes[at[k + 4]], 0, 1, 2, 3, 4, 5, 6, 7));
    };
    return {pair(0), pair(1), pair(2), pair(3)};
}

inline void add_to_nodes(const QuadPairs& values, const PackIndices& at, Quad* nodes) {
    for (size_t k = 0; k < 4; ++k) {
        nodes[at[k]] += __builtin_shufflevector(values[k].lanes, values[k].lanes, 0, 1, 2, 3);
        nodes[at[k + 4]] += __builtin_shufflevector(values[k].lanes, values[k].lanes, 4, 5, 6, 7);
    }
}

/// Transposes the 4 x 4 matrix in each half.
inline QuadPairs transposed(const QuadPairs& q) {
    const Pack::Lanes a = __builtin_shufflevector(q[0].lanes, q[1].lanes, 0, 8, 1, 9, 4, 12, 5, 13),
                      b = __builtin_shufflevector(q[2].lanes, q[3].lanes, 0, 8, 1, 9, 4, 12, 5, 13),
                      c = __builtin_shufflevector(q[0].lanes, q[1].lanes, 2, 10, 3, 11, 6, 14, 7, 15),
                      d = __builtin_shufflevector(q[2].lanes, q[3].lanes, 2, 10, 3, 11, 6, 14, 7, 15);
    return {Pack(__builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13)),
            Pack(__builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15)),
            Pack(__builtin_shufflevector(c, d, 0, 1, 8, 9, 4, 5, 12, 13)),
            Pack(__builtin_shufflevector(c, d, 2, 3, 10, 11, 6, 7, 14, 15))};
}

}  // namespace mote
