#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/unit.hpp"

namespace mote {

/// What the numbers of a file are in: times these factors, they are in the dataset's units that `system` names.
struct Units {
    std::string system;  ///< "si", "md" or "reduced"
    double length = 1, time = 1, mass = 1;

    bool operator==(const Units&) const = default;

    /// The same numbers, for a dataset in another system. Reduced units convert to nothing and from nothing.
    std::optional<Units> for_system(const std::string& other) const;
};

inline const Units nanometre_units{"md"}, angstrom_units{"md", 0.1};

/// A LAMMPS style, such as "real"; or a length, time and mass, such as "mm,ms,g", of which any may be left out.
std::optional<Units> parse_units(std::string_view text);

/// The powers of length, time and mass in a quantity such as "radius" or "density". Nothing if it is unknown.
std::optional<std::array<int, 3>> powers_of_quantity(std::string_view name);

/// From a file's numbers of that dimension to the dataset's.
double conversion_factor(const Units& units, const std::array<int, 3>& powers);

/// Such as "kg/m^3" in "si"; empty in reduced units.
std::string unit_name(const std::array<int, 3>& powers, std::string_view system);

}  // namespace mote
