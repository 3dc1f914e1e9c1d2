#pragma once

#include "physics/solvers/vbd.hpp"
#include "physics/solvers/vbd_block.hpp"

namespace mote::vbd {

/// Discrete shell hinges (Grinspun et al., 2003), with the dihedral angle gradients of Bridson et al. (2003). The
/// moment is k (2 sin((theta - rest) / 2) + damping theta'). With k = 4/3 D, squares cut by alternating diagonals have
/// the stiffness D both along and across their grid; equilateral triangles have 1.15 D. Cloth bends far more easily
/// than it stretches, so these forces are explicit: taken once, at the start of a substep.
class Bending {
public:
    Bending(const Scene& scene, const Fabric& fabric, Points rest);

    void add_forces(Points position, Points velocity, std::span<Block> blocks) const;

    double longest_substep() const { return longest_substep_; }

    struct Hinge {
        std::array<uint32_t, 4> vertex;  ///< the edge, then the two tips
        double stiffness = 0;
        double rest_cosine = 1, rest_sine = 0;
        double min_area = 0;  ///< a floor on (2 A)^2, which bounds the gradient of a crushed triangle
    };

private:
    double stable_substep(const Scene& scene, Points rest) const;

    double damping_;
    std::vector<Hinge> hinges_;
    double longest_substep_;
};

}  // namespace mote::vbd
