#pragma once

#include "training/loop/recipe.hpp"
#include "training/loop/training_data.hpp"

namespace mote {

/// Fits the law of a model of meshes to rollouts of the training split, from the coefficients that it has, if any. It
/// takes about a fifth of the recipe's budget. Returns whether the law clearly beats free flight.
bool fit_law(const TrainingData& data, const Recipe& recipe, Model& model);

}  // namespace mote
