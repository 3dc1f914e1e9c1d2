#pragma once

#include "core/rollout.hpp"
#include "training/loop/training_data.hpp"

// What stands in for true states when the data is observed.
namespace mote {

/// The model's springs alone, or null for a scene that they do not act in. The model must outlive the steppers.
StepperFactory springs_of(const Model& model);

/// Tracks the particles of each training trajectory through its clouds, and widens the domain's speeds to theirs.
/// Without a factory, or where it gives null, the prediction is at constant velocity.
void estimate_states(TrainingData& data, const StepperFactory& predictors, Domain& domain);

}  // namespace mote
