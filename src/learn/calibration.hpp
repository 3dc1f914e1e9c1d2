#pragma once

#include "learn/recipe.hpp"
#include "learn/training_data.hpp"

namespace mote {

/// A model with its scales measured on the training split and its initial weights drawn.
Model calibrated_model(const TrainingData& data, const Domain& domain, const Recipe& recipe);

}  // namespace mote
