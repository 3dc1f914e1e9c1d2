#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/vec.hpp"

// The forces of a spring network, as impulses over one substep.
namespace mote {

inline constexpr float length_epsilon = 1e-24F;

/// A vector that fills a SIMD register.
struct alignas(16) Padded {
    Vec3 value;
    float zero = 0;
};

struct SpringElements {
    /// Its dashpot's impulse is `damping` times the strain rate, plus `memory` times its previous impulse. This
    /// low-pass filter spreads over several substeps a damping that would be unstable in one.
    struct Spring {
        uint32_t a, b;
        float length, stiffness, damping, memory;
    };

    /// Laplacian bending: penalises the offset of a flat sheet's vertex from the weighted mean of its neighbours.
    struct Bend {
        size_t begin, end;  ///< in `terms`
        float stiffness, damping;
    };
    struct Term {
        uint32_t particle;
        float weight;
    };

    /// A tetrahedron, whose edges are springs of rest length zero. Its volume term acts with `pressure - bulk * D`
    /// along the gradient of D, the determinant of its edges. Together they make a neo-Hookean solid.
    struct Cell {
        uint32_t a, b, c, d;
        float pressure, bulk;
    };

    std::vector<Spring> springs;
    std::vector<Bend> bends;
    std::vector<Term> terms;
    std::vector<Cell> cells;
};

/// A particle of the network.
struct alignas(32) Node {
    Padded position, velocity;
};

/// Adds the impulses of one substep. Reads and updates `dashpots`: each one's last impulse, over its length.
void add_impulses(const SpringElements& net, std::span<const Node> nodes, std::span<float> dashpots,
                  std::span<Padded> impulse);

/// Symplectic Euler: adds kick + mobility * impulse to each velocity, drifts for `time`, and zeroes the impulse.
void integrate_nodes(std::span<Node> nodes, std::span<const Padded> kick, std::span<const float> mobility, float time,
                     std::span<Padded> impulse);

}  // namespace mote
