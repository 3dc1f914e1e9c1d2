#pragma once

#include "core/scene.hpp"
#include "geometry/cell_list.hpp"
#include "geometry/proximity.hpp"
#include "physics/solvers/vbd_block.hpp"

namespace mote::vbd {

using Pair = SurfacePair;

Separation<Vec3d> separation_of(const Pair& pair, Points position);

/// The broad phase: finds the parts of the scene's faces that may be near each other, by way of their two nearest
/// vertices. Vertices that share an edge count only if one of them is near some other vertex, as in a tight fold: a
/// smooth surface gives no pairs.
class PairFinder {
public:
    explicit PairFinder(const Scene& scene);

    /// Each pair closer than `range` once, and some that are further apart.
    std::span<const Pair> find(Points position, double range);

private:
    void measure(Points position);
    void pair_around(uint32_t i, uint32_t j, Points position);

    SurfaceStars stars_;
    std::vector<uint32_t> surface_, buffer_;
    std::vector<Vec3> points_;     ///< of the surface's vertices
    std::vector<double> longest_;  ///< the squared length of the longest edge at each of them
    std::vector<bool> crowded_;
    CellList cells_;
    std::vector<Pair> pairs_;
};

}  // namespace mote::vbd
