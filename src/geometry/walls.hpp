#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/scene.hpp"
#include "geometry/periodic_search.hpp"

namespace mote {

/// The distance between samples that each have this area.
inline float pitch_of(float area, int dimension) { return dimension == 3 ? std::sqrt(area) : area; }

/// Boundary samples, searchable, for sums over them and for gaps. swept_walls.hpp keeps particles out.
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

    struct Tangent {
        Vec3 normal;
        float distance;
        uint32_t sample;
    };

    /// The cosine above which two samples' normals belong to one smooth wall.
    static constexpr float alike = 0.75F;

    /// A plane fitted to a sample and those around it that are alike. Measuring along the mean of each sample's normal
    /// and the plane's is exact on a sphere.
    Tangent tangent(Vec3 point, std::span<const uint32_t> near, uint32_t sample, float spacing) const;

private:
    const Boundary* boundary_ = nullptr;
    int dimension_ = 3;
    PeriodicSearch samples_;
};

}  // namespace mote
