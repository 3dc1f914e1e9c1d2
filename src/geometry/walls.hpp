#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/scene.hpp"
#include "geometry/periodic_search.hpp"

namespace mote {

/// Boundary samples, searchable. Each sample stands for a small disc of wall.
class Walls {
public:
    /// Finds samples within `radius`, or further where they are so sparse that a particle could slip between them.
    /// The boundary must outlive the searches.
    void build(const Boundary& boundary, float radius, int dimension, Vec3 period = {});

    const Boundary& boundary() const { return *boundary_; }
    const PeriodicSearch& samples() const { return samples_; }

    struct Gap {
        float distance;  ///< along the sample's normal; negative inside the wall
        uint32_t sample;
    };

    /// The gap to the nearest wall. Nothing when there is none in reach or the point is beyond the wall's edge.
    std::optional<Gap> gap(Vec3 point, std::vector<uint32_t>& buffer) const;

    /// The same, for one who has found the samples near the point.
    std::optional<Gap> gap_among(Vec3 point, std::span<const uint32_t> near) const;

    /// A ball in which no wall matters but at most one plane. A point in it is clear without a search.
    struct Clearing {
        Vec3 center, normal;
        float reach = 0, height = 0;  ///< the height is the centre's, over the clearance

        bool holds(Vec3 point) const {
            return squared_norm(point - center) < reach * reach && height + dot(point - center, normal) >= 0;
        }
    };

    /// Moves a point that is nearer than `clearance` back out, and removes its speed into the wall.
    /// Returns the last sample that it was pushed from, if any. A clearing, if given, is set to one around the point.
    std::optional<uint32_t> project(Vec3& position, Vec3& velocity, float clearance, std::vector<uint32_t>& buffer,
                                    Clearing* clearing = nullptr) const;

private:
    float radius_ = 0, widest_pitch_ = 0;
    const Boundary* boundary_ = nullptr;
    int dimension_ = 3;
    PeriodicSearch samples_;
};

}  // namespace mote
