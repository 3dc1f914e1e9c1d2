#pragma once

#include "training/loop/training_data.hpp"

namespace mote {

/// Sets the model's `scales.springs` to those that best follow short windows of the training data. Leaves them
/// empty, and so the plain predictor in place, if they do not clearly beat it. Springs that the model has
/// already are where the search starts, and stay in any case.
void fit_springs(const TrainingData& data, Model& model);

}  // namespace mote
