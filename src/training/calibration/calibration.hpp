#pragma once

#include "training/loop/recipe.hpp"
#include "training/loop/training_data.hpp"

namespace mote {

/// With the radii, the clearance and the density ceiling. Observed data without estimates shows only the radii.
ModelOutline measure_lengths(const TrainingData& data, const Domain& domain, const ModelSpec& spec);

/// Lets a trained model learn from the inputs that were always zero for it and are not in this data. Their weights
/// start at zero, so its function stays.
void open_unused_inputs(const TrainingData& data, const Recipe& recipe, Model& model);

/// A model with its scales measured on the training split and its initial weights drawn. Observed data gets
/// its estimates on the way.
Model calibrated_model(TrainingData& data, Domain domain, const Recipe& recipe);

}  // namespace mote
