#pragma once

#include "simulator/features/atom_features.hpp"
#include "training/loop/job.hpp"

namespace mote {

/// The predictor's result and error for every training step of a molecule.
class MoleculeSamples {
public:
    /// This takes one evaluation of the force field for each step.
    MoleculeSamples(const Model& model, const TrainingData& data, const TrainJob& job);

    size_t size() const { return predictions_.size() / atoms_; }
    size_t atoms() const { return atoms_; }

    /// One step's inputs [atoms, features], and the outputs [atoms, atom_outputs] that would correct it.
    void fill(size_t sample, const AtomFeatures& features, Matrix inputs, Matrix outputs) const;

private:
    struct Residual {
        Vec3 velocity, position;
    };

    void add(const Trajectory& trajectory, const Physics& physics, size_t first);

    size_t atoms_;
    std::vector<float> mass_;
    std::vector<PredictedAtom> predictions_;
    std::vector<Residual> residuals_;
};

/// Standardises a molecular model's inputs, fits its linear part by ridge regression, and sets the output scales.
void fit_linear_part(const MoleculeSamples& samples, Model& model);

}  // namespace mote
