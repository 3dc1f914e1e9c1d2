#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/vec.hpp"

namespace mote {

/// Samples of a plane that lie on a regular grid, perhaps with holes. It finds the sample under a point, and whether a
/// region is whole, in constant time.
class PlaneLattice {
public:
    /// Cells from `low` up to, and without, `high`.
    struct Block {
        std::array<int, 2> low, high;
    };

    /// Nothing unless the points lie on a grid whose cells a disc of `radius` about each point covers.
    static std::optional<PlaneLattice> fit(std::span<const Vec3> points, float radius, int dimension);

    /// The least distance between two points.
    float pitch() const { return pitch_; }
    Block whole() const { return {{0, 0}, size_}; }

    /// The points in a block of the grid.
    uint32_t count(const Block& block) const {
        const auto sum = [&](int a, int b) { return sums_[index(a, b, size_[1] + 1)]; };
        return sum(block.high[0], block.high[1]) - sum(block.low[0], block.high[1]) - sum(block.high[0], block.low[1]) +
               sum(block.low[0], block.low[1]);
    }

    /// The index of a cell's point, or `none`.
    uint32_t& point(int a, int b) { return points_[index(a, b, size_[1])]; }
    static constexpr uint32_t none = UINT32_MAX;

    /// The same for the cell that a position lies over.
    uint32_t point_under(Vec3 position) const {
        const auto [a, b] = place_of(position);
        return inside(a, b) ? points_[index(static_cast<int>(a), static_cast<int>(b), size_[1])] : none;
    }

    /// Whether every cell under a segment has a point.
    bool covers(Vec3 from, Vec3 to) const {
        const auto [a0, b0] = place_of(from);
        const auto [a1, b1] = place_of(to);
        if (!inside(a0, b0) || !inside(a1, b1)) return false;
        const Block block{{static_cast<int>(std::min(a0, a1)), static_cast<int>(std::min(b0, b1))},
                          {static_cast<int>(std::max(a0, a1)) + 1, static_cast<int>(std::max(b0, b1)) + 1}};
        return count(block) == static_cast<uint32_t>((block.high[0] - block.low[0]) * (block.high[1] - block.low[1]));
    }

private:
    static size_t index(int a, int b, int width) {
        return static_cast<size_t>(a) * static_cast<size_t>(width) + static_cast<size_t>(b);
    }
    std::array<float, 2> place_of(Vec3 position) const {
        const Vec3 offset = position - origin_;
        return {dot(offset, dual_[0]) + shift_[0], dot(offset, dual_[1]) + shift_[1]};
    }
    bool inside(float a, float b) const {
        return a >= 0 && b >= 0 && a < static_cast<float>(size_[0]) && b < static_cast<float>(size_[1]);
    }
    bool fill(std::span<const Vec3> points);

    Vec3 origin_;
    std::array<Vec3, 2> dual_{};  ///< from an offset to cells
    std::array<float, 2> shift_{};
    std::array<int, 2> size_{};
    float pitch_ = 0;
    std::vector<uint32_t> points_, sums_;  ///< the latter is a summed-area table
};

}  // namespace mote
