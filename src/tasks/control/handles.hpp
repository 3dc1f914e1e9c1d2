#pragma once

#include <span>
#include <vector>

#include "geometry/swept_walls.hpp"
#include "tasks/control/leg.hpp"

namespace mote {

/// Where each handle is asked to be in each frame: [frames][handles].
using Path = std::vector<std::vector<Vec3>>;

/// Particles that a controller moves, as prescribed ones. Whatever it asks, they keep below a speed, stay out of the
/// walls, and go no further from each other or from a pin than the material between them reaches.
class Handles {
public:
    /// They may always be as far apart as in `shape`, [N], which may be empty. The source must outlive this.
    Handles(const Trajectory& source, std::vector<uint32_t> particles, float max_speed, std::span<const Vec3> shape);
    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;

    /// The source's, with the handles prescribed.
    const Scene& scene() const { return scene_; }
    size_t size() const { return particles_.size(); }

    /// The handles' rows of [N].
    std::vector<Vec3> select(std::span<const Vec3> rows) const;

    /// `run_leg` with the handles following a path, beside the source's own forcing.
    std::string follow(const Path& path, Stepper& stepper, State& state, size_t first, size_t last,
                       const OnFrame& on_frame = {}) const;

private:
    struct Tether {
        uint32_t handle, other;  ///< particles
        float length;
        float share;  ///< of an excess that the handle gives up; the other gives up the rest
    };

    void move(std::span<const Vec3> from, std::span<const Vec3> wanted, Forcing& forcing) const;

    const Trajectory& source_;
    Scene scene_;
    std::vector<uint32_t> particles_;
    float stride_;  ///< the longest move in a step
    std::vector<Tether> tethers_;
    SweptWalls walls_;
};

}  // namespace mote
