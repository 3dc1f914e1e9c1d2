#pragma once

#include "io/dataset/observations.hpp"
#include "training/loop/recipe.hpp"

namespace mote {

/// The mean smoothed gap between a frame's cloud and the particles' surface, in `unit`, times the number of particles
/// and the recipe's weight. Adds its gradient.
double add_cloud_loss(const Observations& observations, size_t frame, const std::vector<Vec3>& particles, double unit,
                      const Recipe& recipe, std::span<Vec3> gradient);

}  // namespace mote
