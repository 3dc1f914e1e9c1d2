#pragma once

#include <vector>

#include "core/scene.hpp"

namespace mote {

/// A rectangle for each boundary sample, since samples are all that a scene knows of its walls. Those of a flat grid
/// meet exactly; the others overlap, to leave no gaps.
class WallTiles {
public:
    explicit WallTiles(const Scene& scene);

    /// [M,4], anticlockwise as seen from the free space; in 2D, from +z.
    std::vector<Vec3> corners(const Boundary& boundary) const;

private:
    struct Tile {
        uint32_t neighbour;  ///< the sample that its length points to, so that it turns with a wall that moves
        float length, width;
    };

    bool flat_scene_;
    std::vector<Tile> tiles_;
};

}  // namespace mote
