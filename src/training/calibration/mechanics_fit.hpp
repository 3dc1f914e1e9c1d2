#pragma once

#include "simulator/model/model.hpp"
#include "training/loop/training_data.hpp"

namespace mote {

/// Fits the medium, if the data has free bodies; decides whether the material stores energy, and whether it sticks to
/// overhangs; and widens the ranges that rollouts are watched for.
void measure_mechanics(const TrainingData& data, Model& model);

}  // namespace mote
