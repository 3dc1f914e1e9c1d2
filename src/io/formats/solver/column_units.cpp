#include "io/formats/solver/column_units.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/formats/quantities.hpp"

namespace mote {
namespace {

std::optional<Unit> unit_of(const Heading& heading, const std::array<int, 3>& powers, const ReadOptions& options) {
    if (heading.unit.empty()) return std::nullopt;
    if (const auto unit = parse_unit(heading.unit); unit && unit->powers == powers) return unit;
    options.warn(
        fmt::format("the unit '{}' of '{}' is unknown or does not fit, so it is ignored", heading.unit, heading.name));
    return std::nullopt;
}

}  // namespace

void find_units(Layout& layout, std::span<const Heading> headings, const ReadOptions& options) {
    const auto first = [&](const Quantity& quantity) -> const Heading& { return headings[quantity.parts[0].column]; };
    std::vector<std::string> stated;
    for (const auto& [quantity, powers] :
         {std::pair{&layout.position, length_powers}, {&layout.time, time_powers}, {&layout.mass, mass_powers}}) {
        if (quantity->found() && unit_of(first(*quantity), powers, options)) stated.push_back(first(*quantity).unit);
    }
    layout.units = parse_units(fmt::format("{}", fmt::join(stated, ",")));

    const Units units = layout.units.value_or(Units{"si"});
    const auto scale = [&](Quantity& quantity, const std::array<int, 3>& powers, double own) {
        for (Quantity::Part& part : quantity.parts) {
            if (const auto unit = unit_of(headings[part.column], powers, options))
                part.scale = unit->in(units.system) / own;
        }
    };
    scale(layout.position, length_powers, units.length);
    scale(layout.velocity, velocity_powers, units.length / units.time);
    for (Quantity& field : layout.fields) {  // such as radii in mm beside positions in m
        if (const auto powers = powers_of_quantity(field.name))
            scale(field, *powers, conversion_factor(units, *powers));
    }
    if (layout.velocity.found() && layout.velocity.parts[0].scale != 1 && first(layout.position).unit.empty()) {
        options.warn("the velocity has a unit and the position has none, so the position is taken to be in metres");
    }
}

}  // namespace mote
