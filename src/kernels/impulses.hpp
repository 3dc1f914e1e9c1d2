#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/vec.hpp"

// The forces of a net of springs, as impulses in one substep.
namespace mote {

inline constexpr float length_epsilon = 1e-24F;

/// A vector that fills a SIMD register.
struct alignas(16) Padded {
    Vec3 value;
    float zero = 0;
};

struct SpringElements {
    /// Its dashpot's impulse is `damping` times the rate of stretch, plus `memory` times its last one. That spreads
    /// over several substeps a damping too strong for one.
    struct Spring {
        uint32_t a, b;
        float length, stiffness, damping, memory;
    };

    /// Holds a weighted sum of positions at zero: that of a flat sheet's vertex less the mean of its neighbours.
    struct Bend {
        size_t begin, end;  ///< in `terms`
        float stiffness, damping;
    };
    struct Term {
        uint32_t particle;
        float weight;
    };

    /// A tetrahedron, whose edges are springs of length zero. It pushes back with `pressure - bulk * D` along the
    /// gradient of D, the determinant of its edges. Together they are a neo-Hookean solid.
    struct Cell {
        uint32_t a, b, c, d;
        float pressure, bulk;
    };

    std::vector<Spring> springs;
    std::vector<Bend> bends;
    std::vector<Term> terms;
    std::vector<Cell> cells;
};

/// A particle of a net.
struct alignas(32) Node {
    Padded position, velocity;
};

/// Adds the impulses of one substep. `drags` holds each dashpot's last impulse over its length, and is renewed.
void add_impulses(const SpringElements& net, std::span<const Node> nodes, std::span<float> drags,
                  std::span<Padded> impulse);

/// Adds kick + mobility * impulse to each velocity, moves on by it for `time`, and sets the impulse back to zero.
void move_nodes(std::span<Node> nodes, std::span<const Padded> kick, std::span<const float> mobility, float time,
                std::span<Padded> impulse);

}  // namespace mote
