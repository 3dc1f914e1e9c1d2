#pragma once

#include <set>
#include <string>

#include "learn/recipe.hpp"
#include "learn/training_data.hpp"

// Everything that a model takes from its training split before the first update.
namespace mote {

/// Reads every training and validation frame once, so that bad data is found before any time is spent on training,
/// and returns the ranges of the training split. Adds to `notes` what had to be derived.
Domain survey(const TrainingData& data, std::set<std::string>& notes);

/// A model with its scales measured and its initial weights drawn.
Model calibrated_model(const TrainingData& data, const Domain& domain, const Recipe& recipe);

}  // namespace mote
