#pragma once

#include <memory>

#include "simulator/features/atom_features.hpp"

namespace mote {

/// One learned step of a molecule, with no thermostat and no guard: predict, evaluate the force field once, correct,
/// and project onto the constraints. The model and the mechanics must outlive it.
class MoleculeStep {
public:
    /// An empty network leaves the prediction as it is.
    MoleculeStep(const Model& model, const Mechanics& mechanics, AtomNetwork network, bool project = true);

    /// False, with the phase spoilt, if the constraints broke or a value is not finite.
    [[nodiscard]] bool advance(ForceField& field, Phase& phase, double tolerance = Constraints::default_tolerance);

    Verlet& verlet() { return predictor_.verlet(); }

private:
    void find_correction();

    const Mechanics& mechanics_;
    MultipleTimeStep predictor_;
    AtomFeatures features_;
    AtomNetwork network_;
    bool project_;
    size_t columns_;
    MatrixBuffer inputs_, outputs_;
    std::vector<Basis> frames_;
    Points shift_, kick_;
};

std::unique_ptr<Stepper> make_jump_stepper(const Model& model, Physics physics, AtomNetwork network, bool project);

}  // namespace mote
