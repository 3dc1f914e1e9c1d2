#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace mote {

/// The dalton in kilograms, and the units "md" of length, time and mass in those of "si".
inline constexpr double dalton = 1.66053906892e-27;
inline constexpr std::array<double, 3> md_in_si{1e-9, 1e-12, dalton};

/// A product of lengths, times and masses.
struct Unit {
    double si = 1;                ///< its size in metres, seconds and kilograms
    std::array<int, 3> powers{};  ///< of length, time and mass

    /// Its size in the units of a dataset, "si" or "md".
    double in(std::string_view system) const;
};

inline constexpr std::array<int, 3> length_powers{1, 0, 0}, time_powers{0, 1, 0}, mass_powers{0, 0, 1},
    velocity_powers{1, -1, 0};

/// Such as "mm", "Angstrom", "kg/m^3", "nm ps-1", "0.1 nm" or "nanometers/picosecond". Nothing if it is unknown.
std::optional<Unit> parse_unit(std::string_view text);

}  // namespace mote
