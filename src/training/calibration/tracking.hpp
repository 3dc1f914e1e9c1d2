#pragma once

#include "geometry/swept_walls.hpp"
#include "io/dataset/observations.hpp"

// State estimation: a prediction, which each cloud corrects. The estimates fill in what the clouds do not show, so they
// serve as initial states and to set scales, and never as ground truth.
namespace mote {

/// A state for each frame. The stepper predicts, and the displacement of least strain brings the surface to the cloud.
/// Without a stepper, or once it has diverged, particles keep a velocity smoothed over their neighbours.
std::vector<State> track(const Observations& observations, Stepper* stepper);

/// Moves a predicted body rigidly towards the cloud, as an alpha-beta filter, so that all of its strain stays the
/// predictor's own. A body with prescribed particles is not moved.
void follow_rigidly(const Scene& scene, const Gaps& gaps, State& state);

/// A cloud may pull a particle so deep into a wall that the next step would take it to be on the far side, and keep it
/// there. This stops it just short of that depth. The scene must outlive it.
class SideKeeper {
public:
    explicit SideKeeper(const Scene& scene);

    /// `state` is the corrected end of the step from `before`.
    void apply(const Forcing& forcing, const State& before, State& state);

private:
    const Scene& scene_;
    SweptWalls walls_;
};

}  // namespace mote
