#pragma once

#include "physics/molecular/mechanics.hpp"

namespace mote {

/// Distance constraints, by SHAKE (Ryckaert et al., 1977) and RATTLE (Andersen, 1983). Momentum is conserved.
class Constraints {
public:
    static constexpr double default_tolerance = 1e-6;  ///< relative

    explicit Constraints(const Mechanics& mechanics);

    /// Moves atoms along the constrained bonds of `before` until all have their lengths. False if it does not converge.
    [[nodiscard]] bool shake(const Points& before, Points& position, double tolerance = default_tolerance);

    /// RATTLE's velocity stage: removes the relative velocity along each constrained bond.
    void rattle(const Points& position, Points& velocity);

private:
    struct Link {
        Eigen::Index a, b;
        double squared_length;
        double share_a, share_b;  ///< of a correction; the lighter atom moves more
        Eigen::Vector3d direction;
    };

    std::vector<Link> links_;
};

/// Each atom's degrees of freedom: its mean of m v² / kT. A constraint takes one, most of it from the lighter atom.
Eigen::VectorXd degrees_of_freedom(const Mechanics& mechanics, const Points& position);

}  // namespace mote
