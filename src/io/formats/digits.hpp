#pragma once

#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include "core/text.hpp"

// Rounding to significant decimal digits.
namespace mote {

inline double to_digits(double value, int digits) {
    return parse_number(fmt::format("{:.{}g}", value, digits)).value_or(value);
}

/// The number with the fewest digits that lies within `error` of `value`.
inline double roundest(double value, double error) {
    for (int digits = 1; digits < DBL_DIG; ++digits) {
        if (const double near = to_digits(value, digits); std::abs(near - value) <= error) return near;
    }
    return value;
}

}  // namespace mote
