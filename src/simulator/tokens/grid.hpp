#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "geometry/curve.hpp"
#include "kernels/matrix.hpp"

namespace mote {

/// A sparse grid of unit cells over some points. Every corner of an occupied cell is a token, which shares each point
/// by its trilinear weight, so that nothing jumps when a point changes cells. Allocates only when it grows.
class TokenGrid {
public:
    /// Corner k lies at (k / 4, k / 2 % 2, k % 2) from the cell's first.
    static constexpr size_t corners = 8, slots = 27;
    static constexpr Vec3 corner_offset(size_t k) {
        return {static_cast<float>(k >> 2U), static_cast<float>(k >> 1U & 1U), static_cast<float>(k & 1U)};
    }

    /// Where one corner lies from another, as a place in a 3 x 3 x 3 stencil.
    static constexpr size_t slot_of(size_t from, size_t to) {
        const auto place = [](size_t k) { return 9 * (k >> 2U) + 3 * (k >> 1U & 1U) + (k & 1U); };
        return 13 + place(to) - place(from);
    }

    struct Cell {
        std::array<int32_t, 3> place;
        uint32_t first = 0, count = 0;           ///< its rows
        std::array<uint32_t, corners> tokens{};  ///< in 2D, odd corners repeat the one before, and weigh nothing
    };

    /// `wrap` has the cells along each periodic axis, and 0 for the others. `along_curve` numbers the tokens along a
    /// Hilbert curve.
    void build(std::span<const Vec3> points, std::array<int32_t, 3> wrap, int dimension, bool along_curve);

    std::span<const Cell> cells() const { return cells_; }
    size_t tokens() const { return places_.size(); }
    Vec3 place(size_t token) const { return places_[token]; }

    /// Rows are the points in the order of their cells. A fraction is where one lies within its cell.
    uint32_t point(size_t row) const { return order_[row]; }
    Vec3 fraction(size_t point) const { return fractions_[point]; }

    /// Runs of cells with about equally many rows.
    std::span<const Range> tiles() const { return tiles_; }
    Range rows_of(Range tile) const {
        const Cell& last = cells_[tile.end() - 1];
        return {cells_[tile.begin].first, last.first + last.count - cells_[tile.begin].first};
    }

    /// Gives each point the number of its body, where cells that share a token are one. Returns how many there are.
    size_t label_bodies(std::vector<uint32_t>& labels);

private:
    /// Numbers places in the order in which they first come, by open addressing.
    class Index {
    public:
        void clear();
        uint32_t number(std::array<int32_t, 3> place);

    private:
        struct Entry {
            uint64_t key;
            uint32_t number;
        };
        Entry& find(uint64_t key);

        std::vector<Entry> entries_ = std::vector<Entry>(2048);
        uint32_t count_ = 0;
    };

    std::array<int32_t, 3> wrapped(std::array<int32_t, 3> place) const;
    void find_cells(std::span<const Vec3> points, int dimension);
    void find_tokens(int dimension);
    void sort_tokens();

    std::array<int32_t, 3> wrap_{};
    Index index_;
    CurveOrder curve_;
    std::vector<Cell> cells_;
    std::vector<Range> tiles_;
    std::vector<Vec3> places_, fractions_, spare_places_;
    std::vector<uint32_t> cell_of_, order_, numbers_;
};

}  // namespace mote
