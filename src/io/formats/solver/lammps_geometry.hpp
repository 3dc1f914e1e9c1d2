#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/box.hpp"

// How the numbers of a LAMMPS dump give its box and positions.
namespace mote::lammps {

using Triple = std::array<double, 3>;
using BoxLines = std::array<std::array<double, 4>, 3>;

struct Cell {
    Triple origin{};
    std::array<Triple, 3> edges{};
    std::array<bool, 3> periodic{};

    /// From lines of low, high and tilt. Low and high bound the whole tilted cell.
    static Cell from_bounds(const BoxLines& lines);

    /// From lines of an edge and a component of the origin.
    static Cell from_edges(const BoxLines& lines);

    Box box() const;
};

/// The columns that give the position.
struct PositionStyle {
    std::array<std::optional<size_t>, 3> axes, images;
    std::array<bool, 3> scaled{};

    /// Unwrapped is better than wrapped, and then unscaled than scaled. Each axis may have its own style.
    explicit PositionStyle(const std::vector<std::string>& names = {});

    /// Whether a column belongs to any style.
    static bool includes(const std::string& name);

    /// [N,3], from the values of each column.
    std::vector<double> positions(const std::vector<std::vector<double>>& values, const Cell& cell) const;
};

}  // namespace mote::lammps
