#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/vec.hpp"

namespace mote {

/// Finds the points within a fixed radius. The grid has at most a few cells for each point and wraps around when
/// they spread further, so one stray particle costs no memory.
class CellList {
public:
    /// Allocates only when there are more points than before. Cutting each cell into `slices` along x, up to 4, lets a
    /// search pass over fewer points. It also changes the order in which they are found.
    void build(std::span<const Vec3> points, float radius, int slices = 1);

    /// The points closer than the radius to `center`. `buffer` grows once, to the number of points.
    std::span<const uint32_t> find(Vec3 center, std::vector<uint32_t>& buffer) const;

    /// The room that `find` needs for this many points.
    static size_t buffer_size(size_t points) { return points + 16; }

private:
    std::array<double, 3> place_of(Vec3 point) const;
    std::array<int64_t, 3> cell_of(Vec3 point) const;

    float radius_ = 1;
    int slices_ = 1;
    Vec3 origin_;
    std::array<int64_t, 3> extent_{};  ///< cells that the points span
    std::array<int64_t, 3> cells_{};   ///< cells stored: the extent, or fewer where the grid wraps
    std::vector<uint32_t> start_, slot_, index_;
    std::array<std::vector<float>, 3> sorted_;
};

}  // namespace mote
