#pragma once

#include <Eigen/Core>
#include <functional>
#include <vector>

#include "training/loop/training_data.hpp"

// What springs are fitted to. Both kinds come from trajectories with a topology, until they hold `most_particles`.
namespace mote {

/// The residuals of a model's predictor on a few steps of the data. Their norm is an RMS.
using FittingWindow = std::function<Eigen::VectorXf(const Model&)>;

/// Of several windows of each trajectory, the one where the model's predictor errs most. The residuals are those of
/// velocity, and of position over time, at its end.
std::vector<FittingWindow> particle_windows(const TrainingData& data, const Model& model, size_t most_particles);

/// The steps in which the body is struck or pulled hardest. The residuals are the gaps to the clouds. Each starts from
/// where the model's springs, aligned rigidly to the earlier clouds, have brought the body.
std::vector<FittingWindow> cloud_windows(const TrainingData& data, const Model& model, size_t most_particles);

}  // namespace mote
