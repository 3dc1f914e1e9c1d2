#pragma once

#include <Eigen/Core>
#include <functional>
#include <vector>

#include "training/loop/training_data.hpp"

// What springs are fitted to. Both kinds come from trajectories with a topology, until they hold `most_particles`.
namespace mote {

/// The errors that a model's predictor makes on a few steps of the data. Their norm is an RMS.
using FittingWindow = std::function<Eigen::VectorXf(const Model&)>;

/// Of several stretches of each trajectory, the one that the model's predictor misses most. The errors are those of
/// velocity, and of position over time, at its end.
std::vector<FittingWindow> particle_windows(const TrainingData& data, const Model& model, size_t most_particles);

/// The steps in which the body is struck or pulled hardest. The errors are the gaps to the clouds. Each starts from
/// where the model's springs, kept on course by the clouds before, have brought the body.
std::vector<FittingWindow> cloud_windows(const TrainingData& data, const Model& model, size_t most_particles);

}  // namespace mote
