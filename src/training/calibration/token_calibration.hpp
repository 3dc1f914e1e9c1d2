#pragma once

#include <functional>

#include "simulator/tokens/token_geometry.hpp"
#include "training/loop/training_data.hpp"

namespace mote {

/// Calls visit(step, next) for sampled steps of the training split, with their tokens found, and the true state after
/// each.
void sample_token_steps(const TrainingData& data, const Model& model,
                        const std::function<void(const TokenGeometry&, const State&)>& visit);

/// Measures how near to walls particles come and rest, in the units of the model's reference.
void measure_standoff(const TrainingData& data, ModelOutline& model);

/// A model of pooled tokens with its lengths, speeds and fullest cells measured.
Model measure_tokens(const TrainingData& data, const Domain& domain, const ModelSpec& spec);

}  // namespace mote
