#pragma once

#include <memory>
#include <span>

#include "training/loop/job.hpp"

namespace mote {

/// The source of an update's gradients.
class BatchGradient {
public:
    virtual ~BatchGradient() = default;

    /// Fills the gradients of `lanes`, which are this rank's, and returns the sum of their losses. They depend on the
    /// seed and `update`, not on the threads or ranks.
    virtual double compute(size_t update, size_t window, Range lanes, std::span<Gradient> gradients) = 0;
};

/// From short rollouts of the model against ground truth. The run and the data must outlive it.
std::unique_ptr<BatchGradient> make_rollout_gradient(Checkpoint& run, const TrainingData& data, const TrainJob& job);

/// From rollouts of meshes, each with a gradient through all its steps.
std::unique_ptr<BatchGradient> make_mesh_gradient(Checkpoint& run, const TrainingData& data, const TrainJob& job);

/// From single steps of a molecule, drawn at random. Before the first update this also fits the model's scales and
/// linear part to them.
std::unique_ptr<BatchGradient> make_molecule_gradient(Checkpoint& run, const TrainingData& data, const TrainJob& job);

}  // namespace mote
