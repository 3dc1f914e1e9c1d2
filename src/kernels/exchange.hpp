#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/vec.hpp"

// Equal and opposite impulses between neighbours i and j:
//
//     J_ij = w_ij [(S_i + S_j) e_ij + (a_i - a_j) + (m_i + m_j)(v_j - v_i)]
//
// Here e_ij is the offset from i to j in radii, and w_ij is (1 - e²)² times the harmonic mean of the two weights.
namespace mote {

/// Two vectors at once, each padded to four floats: one for the velocity, and one for the position.
struct alignas(32) Twin : std::array<float, 8> {
    Vec3 half(size_t which) const { return {(*this)[4 * which], (*this)[4 * which + 1], (*this)[4 * which + 2]}; }
    void set_half(size_t which, Vec3 value) {
        for (size_t axis = 0; axis < 3; ++axis) (*this)[4 * which + axis] = value[axis];
    }
};

/// A particle's S by columns, a, and m along each axis.
struct PairTerms {
    std::array<Twin, 3> stress;
    Twin push, viscosity;
};

struct alignas(16) PairPoint {
    Vec3 velocity;
    float weight;
};

/// The neighbours of the particle `own` in one image of the box.
struct PairNeighbours {
    std::span<const uint32_t> points;
    const Vec3* positions;
    Vec3 center;
    float per_radius;
    uint32_t own;
    const PairPoint* particles;
};

/// The sum of (1 - e²)².
float sum_windows(const PairNeighbours& near);

/// Adds the sum of J_ij to `impulse`, and that of w_ij e_ij to `imbalance`.
void add_pair_impulses(const PairNeighbours& near, const PairTerms* terms, Twin& impulse, Vec3& imbalance);

/// Given the gradient with respect to each particle's impulse, adds that with respect to the own particle's terms.
void add_pair_impulses_backward(const PairNeighbours& near, const Twin* grad_impulse, PairTerms& grad_terms,
                                Vec3& imbalance);

}  // namespace mote
