#pragma once

#include "geometry/periodic_search.hpp"
#include "kernels/packs.hpp"
#include "physics/contact/surface.hpp"

namespace mote {

/// Parts of a surface that may touch. Two points are given as edges of no length.
struct NearPair {
    SurfacePair parts;
    Vec3 shift;  ///< whole periods, added to the first part
};

/// Finds the parts that may come near each other as the vertices move in straight lines, by way of their two nearest
/// vertices. Vertices that are close on the surface count only in a tight fold, so a smooth surface gives no pairs.
class BroadPhase {
public:
    /// Appends each pair that comes within `range` during `horizon` once, and some that do not.
    void find(const ContactSurface& surface, std::span<const Quad> x, std::span<const Quad> v, float horizon,
              float range, std::vector<NearPair>& pairs);

private:
    void pair_up(const ContactSurface& surface, uint32_t i, uint32_t j, Vec3 shift, std::vector<NearPair>& pairs) const;

    std::vector<Quad> middle_;    ///< of each particle's path
    std::vector<float> longest_;  ///< the squared length of the longest edge at each
    std::vector<uint8_t> folded_;
    std::vector<Vec3> points_;
    std::vector<uint32_t> found_;
    PeriodicSearch search_;
};

/// Two particles of lattices without cells touch at this many spacings, which the gaps between four cannot pass.
inline constexpr float point_thickness = 0.8F;

}  // namespace mote
