#pragma once

#include <span>

#include "training/autodiff/compute.hpp"
#include "training/loop/episode.hpp"
#include "training/loop/optimizer.hpp"

namespace mote {

/// The training loss and its gradient. The loss of a step is the mean over free particles of
///     |v - v*| / r + position_weight |x - x*| / (r dt),
/// with r the typical residual and the Charbonnier norm |e| = sqrt(e² + smoothing²). It is taken before projection, so
/// that the network itself learns to respect walls. For observed data x* and v* are estimates, and the set distance to
/// the cloud is added.
class Objective {
public:
    Objective(const Model& model, const Recipe& recipe, Compute compute = {});

    /// Advances the episodes, by one step for pushforward and to their end otherwise, and returns the mean loss.
    /// Several threads may call it at once, each with its own episodes and gradient.
    double evaluate(std::span<Episode* const> episodes, Random& random, Gradient& gradient) const;

private:
    const Model& model_;
    const Recipe& recipe_;
    Compute compute_;
};

}  // namespace mote
