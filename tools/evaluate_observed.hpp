#pragma once

#include "engine.hpp"
#include "io/dataset/dataset.hpp"

namespace mote {

/// What `evaluate` does with point clouds: it prints the set distances of the model and of the baselines.
void evaluate_observed(const Engine& engine, const Dataset& dataset, size_t most_frames, Console& console);

}  // namespace mote
