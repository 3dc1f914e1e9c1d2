#pragma once

#include "physics/molecular/verlet.hpp"

namespace mote {

/// What the predictor did to one atom in a step, and what the force field says of the result.
struct PredictedAtom {
    Vec3 position;  ///< from the centre of mass
    Vec3 travel, kick;
    Vec3 slow_force_change;  ///< the change of the force that was held fixed, as an acceleration under the constraints
};

/// The predictor for molecules. Bonded terms are stiff but cheap, so they act in substeps, while the rest of the force,
/// which costs nearly all the time, is held at its first value. The force field is evaluated once, at the end.
class MultipleTimeStep {
public:
    MultipleTimeStep(const Mechanics& mechanics, double dt, double substep);

    /// Moves the phase to the predicted state, with the true force and energy there. False if that failed.
    [[nodiscard]] bool predict(ForceField& field, Phase& phase);

    /// Of the last prediction.
    std::span<const PredictedAtom> prediction() const { return prediction_; }

    /// What the surprise does to the centre of mass, if it grew evenly. It is zero without a restraint.
    Eigen::Vector3d centre_kick() const { return dt_ / 2 * net_force_change_; }
    Eigen::Vector3d centre_shift() const { return dt_ * dt_ / 6 * net_force_change_; }

    /// Moves the predicted phase to a position nearby. The bonded force is taken anew and the rest is kept; the energy
    /// follows by the trapezoid rule.
    void move_to(const Points& position, Phase& phase);

    Verlet& verlet() { return verlet_; }

private:
    /// The bonded force plus a constant. It has no energy.
    struct HeldField final : ForceField {
        explicit HeldField(const Mechanics& mechanics);
        void evaluate(const Points& position, Points& force, double* energy) override;

        const BondedTerms& terms;
        Points rest;
        std::vector<PaddedPoint> points, forces;
    };

    const Mechanics& mechanics_;
    double dt_, substep_;
    Verlet verlet_;
    HeldField held_;
    Phase start_;
    Points scratch_;
    Eigen::Vector3d net_force_change_{0, 0, 0};
    std::vector<PredictedAtom> prediction_;
};

}  // namespace mote
