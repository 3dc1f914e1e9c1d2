#pragma once

#include <functional>

#include "simulator/features/token_input.hpp"
#include "training/loop/recipe.hpp"
#include "training/loop/training_data.hpp"

namespace mote {

/// Why the data cannot have a model of meshes; empty if it can.
std::string obstacle_to_meshes(const TrainingData& data);

/// With its law fitted and its speeds measured; nothing if no law of deformation describes the data.
std::optional<Model> measure_meshes(const TrainingData& data, const Domain& domain, const Recipe& recipe);

/// Calls visit(input) with the patches' features in each sampled step.
void sample_patches(const TrainingData& data, const Model& model, const std::function<Basis(const Scene&)>& view,
                    const std::function<void(TokenInput&)>& visit);

}  // namespace mote
