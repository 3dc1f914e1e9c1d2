#pragma once

#include "io/dataset/observations.hpp"

// Estimates of the particles' states, from a prediction that each cloud corrects. They fill in what the clouds do not
// show, so they serve to start from and to set scales, and never as a truth to measure against.
namespace mote {

/// A state for each frame. The stepper predicts, and the least straining displacement brings the surface to the
/// cloud. Without one, or once it has diverged, particles coast along with their neighbours.
std::vector<State> track(const Observations& observations, Stepper* stepper);

/// Moves a predicted body rigidly towards the cloud, as an alpha-beta filter, so that all of its strain stays the
/// predictor's own. A body that is held stays where it is.
void follow_rigidly(const Scene& scene, const Gaps& gaps, State& state);

}  // namespace mote
