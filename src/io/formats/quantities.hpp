#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "io/formats/units.hpp"

// The dimensions of columns that solvers write for each particle, by their names.
namespace mote {

/// The powers of length, time and mass in a quantity such as "radius" or "density". Nothing if it is unknown.
std::optional<std::array<int, 3>> powers_of_quantity(std::string_view name);

/// From a file's numbers of that dimension to the dataset's.
double conversion_factor(const Units& units, const std::array<int, 3>& powers);

/// Such as "kg/m^3" in "si"; empty in reduced units.
std::string unit_name(const std::array<int, 3>& powers, std::string_view system);

}  // namespace mote
