#pragma once

#include <array>
#include <vector>

#include "model/model.hpp"

// The predictor for bodies with a topology. In one step, stress crosses far more edges than the network can see along,
// so the body first moves as a net of damped springs between walls with friction, and the network corrects that.
namespace mote {

/// Scales::springs holds, for each of these in turn, its logarithm and that one's slope in each normalised attribute.
/// Stiffness and bending are per mass, in the model's radius and step. Damping is a time, in steps, and bulk is a
/// multiple of the shear modulus. The standoff is how far beyond the clearance a particle rests, in radii.
enum SpringTrait : uint8_t {
    spring_stiffness,
    spring_damping,
    spring_bending,
    spring_friction,
    spring_bulk,
    spring_standoff
};
inline constexpr size_t spring_traits = 6;

/// Each particle's nearest wall is looked up this many times in a step.
inline constexpr size_t contact_stages = 4;

/// What stays the same over a trajectory. Gains are impulses in a substep, capped so that no substep is unstable.
struct SpringNet {
    SpringNet() = default;

    /// `attributes` has a row for each particle, with the model's normalised attributes last.
    SpringNet(const Model& model, const Scene& scene, ConstMatrix attributes);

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

    bool empty() const { return springs.empty(); }

    std::vector<Spring> springs;
    std::vector<Bend> bends;
    std::vector<Term> terms;
    std::vector<Cell> cells;
    std::vector<float> mobility, friction,
        standoff;         ///< for each particle; the first is 1 / mass, or 0 if it is prescribed
    size_t substeps = 0;  ///< in each contact stage
    float substep = 0;
};

}  // namespace mote
