#pragma once

#include <optional>

#include "training/loop/recipe.hpp"
#include "training/loop/training_data.hpp"

namespace mote {

/// The scene whose units a scale-free model of this data takes, in a domain that has nothing else but its step.
Domain reference_of(const TrainingData& data);

/// The spec of pooled tokens for this data, with the size and the step that the recipe leaves open measured on it.
/// Nothing if each particle should be a token, and then `reason` says why, unless the scenes are just small. Throws if
/// the recipe asks for pooled tokens that the data cannot have.
std::optional<ModelSpec> choose_tokens(const TrainingData& data, const Recipe& recipe, std::string& reason);

}  // namespace mote
