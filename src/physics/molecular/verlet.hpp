#pragma once

#include "core/random.hpp"
#include "core/rollout.hpp"
#include "physics/molecular/constraints.hpp"

namespace mote {

/// Classical steps and a thermostat, both under the constraints. The mechanics must outlive it.
class Verlet {
public:
    explicit Verlet(const Mechanics& mechanics);

    /// Velocity Verlet over `time`, in equal steps of at most `substep`. The phase must hold the field's force at its
    /// start. False, with the phase spoilt, if the constraints broke or a value is not finite.
    [[nodiscard]] bool advance(ForceField& field, double time, double substep, Phase& phase);

    /// Langevin friction and noise over an interval, solved exactly. `damping` is the friction times the interval.
    void thermalize(double temperature, double damping, Random& random, Phase& phase);

    Constraints& constraints() { return constraints_; }

private:
    const Mechanics& mechanics_;
    Constraints constraints_;
    Points inverse_mass_, before_;
};

/// A stepper that works on a phase, in double precision. A state other than the one it left starts it afresh.
class PhaseStepper : public Stepper {
public:
    explicit PhaseStepper(Physics physics) : physics_(std::move(physics)) {}

    void advance(const Forcing& forcing, State& state) final;

protected:
    /// One frame; false if it failed.
    virtual bool step(ForceField& field, Phase& phase) = 0;

    const Mechanics& mechanics() const { return physics_.mechanics; }

private:
    Physics physics_;
    Phase phase_;
    State left_;
};

/// The truth: Verlet steps with no thermostat, for a scene with a molecule.
std::unique_ptr<Stepper> make_classical_stepper(Physics physics, const Scene& scene);

}  // namespace mote
