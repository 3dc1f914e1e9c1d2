#pragma once

#include "training/loop/recipe.hpp"
#include "training/loop/training_data.hpp"

namespace mote {

/// Measures the radii, the clearance and the density ceiling. Observed data without estimates gives only the radii.
ModelOutline measure_lengths(const TrainingData& data, const Domain& domain, const ModelSpec& spec);

/// Enables the inputs that were always zero in a model's training and are not in this data. Their weights start at
/// zero, so the model's function is unchanged.
void enable_unused_inputs(const TrainingData& data, const Recipe& recipe, Model& model);

/// Whether free bodies in the data, which has one step and no topology, feel a force that it does not state.
bool has_medium(const TrainingData& data, const Domain& domain);

/// A model with scales measured on the training split, and initial weights. Also estimates the states of observed data.
Model calibrated_model(TrainingData& data, Domain domain, const Recipe& recipe);

/// The same for meshes; nothing if no law of deformation describes the data.
std::optional<Model> calibrated_meshes(const TrainingData& data, const Domain& domain, const Recipe& recipe);

}  // namespace mote
