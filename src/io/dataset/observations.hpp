#pragma once

#include "core/rollout.hpp"
#include "geometry/point_clouds/surface.hpp"
#include "io/dataset/dataset.hpp"

namespace mote {

/// The clouds of an observed trajectory, and the surface to match them to. The trajectory must outlive it.
class Observations {
public:
    explicit Observations(const StoredTrajectory& trajectory);

    const StoredTrajectory& trajectory() const { return *trajectory_; }
    const Surface& surface() const { return surface_; }

    /// Thinned to 512 points, or to as many as there are particles.
    std::vector<Vec3> cloud(size_t frame) const;

    /// The set distance in frame 0, which noise and resampling leave; 0 if nothing was seen there.
    double first_distance() const;

private:
    const StoredTrajectory* trajectory_;
    Surface surface_;
};

/// Means over the frames after the first, of those in which anything was seen.
struct SetScore {
    double distance = 0;
    double still = 0;  ///< the distance if the particles stayed at their start, and at least a hundredth of a spacing
    RolloutResult rollout;

    double relative() const { return distance / still; }
};

/// Means over `count` trajectories.
struct SetSummary {
    double distance = 0, relative = 0;
    size_t diverged = 0;

    void add(const SetScore& score, double count) {
        distance += score.distance / count;
        relative += score.relative() / count;
        diverged += score.rollout.diverged() ? 1U : 0U;
    }
};

/// Rolls the stepper out beside the clouds. If it diverges, its last good frame stands in for the rest.
SetScore compare_with_clouds(Stepper& stepper, const StoredTrajectory& observed);

}  // namespace mote
