#include "io/formats/solver/lammps_geometry.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace mote::lammps {

Cell Cell::from_bounds(const BoxLines& lines) {
    const double xy = lines[0][2], xz = lines[1][2], yz = lines[2][2];
    const auto [x_least, x_most] = std::minmax({0.0, xy, xz, xy + xz});
    const Triple low{lines[0][0] - x_least, lines[1][0] - std::min(0.0, yz), lines[2][0]};
    const Triple high{lines[0][1] - x_most, lines[1][1] - std::max(0.0, yz), lines[2][1]};
    return {low, {{{high[0] - low[0], 0, 0}, {xy, high[1] - low[1], 0}, {xz, yz, high[2] - low[2]}}}};
}

Cell Cell::from_edges(const BoxLines& lines) {
    Cell cell;
    for (size_t k = 0; k < 3; ++k) {
        cell.edges[k] = {lines[k][0], lines[k][1], lines[k][2]};
        cell.origin[k] = lines[k][3];
    }
    return cell;
}

Box Cell::box() const {
    Box box{{}, periodic};
    for (size_t k = 0; k < 9; ++k) box.edges[k / 3][k % 3] = static_cast<float>(edges[k / 3][k % 3]);
    return box.repeats() ? box : Box{};
}

PositionStyle::PositionStyle(const std::vector<std::string>& names) {
    const auto find = [&](const std::string& name) {
        const auto found = std::ranges::find(names, name, lower_case);
        return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
    };
    for (size_t k = 0; k < 3; ++k) {
        const std::string axis(1, "xyz"[k]);
        for (const std::string_view style : {"u", "su", "", "s"}) {
            axes[k] = find(axis + std::string(style));
            if (!axes[k]) continue;
            scaled[k] = style.starts_with('s');
            if (!style.ends_with('u')) images[k] = find("i" + axis);
            break;
        }
    }
}

bool PositionStyle::includes(const std::string& name) {
    static constexpr std::array<std::string_view, 15> all{"x",  "y",   "z",   "xs",  "ys", "zs", "xu", "yu",
                                                          "zu", "xsu", "ysu", "zsu", "ix", "iy", "iz"};
    return std::ranges::count(all, lower_case(name)) > 0;
}

std::vector<double> PositionStyle::positions(const std::vector<std::vector<double>>& values, const Cell& cell) const {
    std::vector<double> result(3 * values[0].size());
    const auto add = [&](std::optional<size_t> column, const Triple& direction) {
        for (size_t k = 0; k < 3 && column; ++k) {
            if (direction[k] == 0) continue;
            for (size_t row = 0; 3 * row < result.size(); ++row)
                result[3 * row + k] += direction[k] * values[*column][row];
        }
    };
    for (size_t k = 0; k < 3; ++k) {
        Triple along{};
        along[k] = 1;
        for (size_t at = k; scaled[k] && at < result.size(); at += 3) result[at] += cell.origin[k];
        add(axes[k], scaled[k] ? cell.edges[k] : along);
        add(images[k], cell.edges[k]);
    }
    return result;
}

}  // namespace mote::lammps
