#pragma once

#include <memory>
#include <span>

#include "training/loop/job.hpp"

namespace mote {

/// Where the gradients of an update come from.
class BatchGradient {
public:
    virtual ~BatchGradient() = default;

    /// Fills the gradients of `lanes`, which are this rank's, and returns the sum of their losses. They depend on the
    /// seed and `update`, not on the threads or ranks.
    virtual double compute(size_t update, size_t window, Range lanes, std::span<Gradient> gradients) = 0;
};

/// Short rollouts of the model beside their truth. The run and the data must outlive them.
std::unique_ptr<BatchGradient> make_rollout_gradient(Checkpoint& run, const TrainingData& data, const TrainJob& job);

/// Single steps of a molecule, drawn at random. Before the first update this also fits the model's scales and linear
/// part to them.
std::unique_ptr<BatchGradient> make_molecule_gradient(Checkpoint& run, const TrainingData& data, const TrainJob& job);

}  // namespace mote
