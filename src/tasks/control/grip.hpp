#pragma once

#include <span>
#include <vector>

#include "core/scene.hpp"

namespace mote {

/// A damped spring that pulls a particle towards a target, through the patch of the body around it.
///
/// A force is held for a whole step, so a spring is stable only while its stiffness is below about mass / dt^2. One
/// particle's mass would allow too weak a spring to lift the body; a patch's allows enough.
class Grip {
public:
    /// The target starts where the particle is.
    Grip(const Scene& scene, const State& state, uint32_t particle);

    std::span<const uint32_t> patch() const { return patch_; }

    /// The force on the patch in the next step, per mass. Call it once a step.
    Vec3 pull(const Scene& scene, const State& state);

    Vec3 target;

private:
    Vec3 mean_over_patch(const Scene& scene, std::span<const Vec3> values) const;

    uint32_t particle_;
    std::vector<uint32_t> patch_;
    float patch_mass_ = 0, most_acceleration_ = 0;
    Vec3 anchor_;  ///< the spring's far end, which follows the target at a bounded speed
    Vec3 offset_;  ///< of the particle from the patch's centre, smoothed so that its flutter does not drive the spring
};

}  // namespace mote
