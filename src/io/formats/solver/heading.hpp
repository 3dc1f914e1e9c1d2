#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mote {

/// The name of a column, taken apart: "Pos.x [m]" is component 0 of "Pos", in "m".
struct Heading {
    explicit Heading(std::string_view text);

    std::string name;  ///< without a unit in brackets
    std::string key;   ///< without any unit, as `name_key` gives it
    std::string unit;

    std::string stem;
    std::optional<size_t> component;  ///< as written, so numbers may start from 0 or 1
    bool numbered = false;            ///< rather than x, y or z
};

/// In lower case and without separators, so that "Particle ID" and "particle_id" are the same.
std::string name_key(std::string_view name);

}  // namespace mote
