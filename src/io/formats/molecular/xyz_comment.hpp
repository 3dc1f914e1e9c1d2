#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/formats/input_stream.hpp"
#include "io/formats/source.hpp"

namespace mote {

/// Some columns of an XYZ frame.
struct XyzProperty {
    std::string name;
    bool numeric;
    size_t first, count;
};

/// What the second line of an XYZ frame says: the keys of extended XYZ, or the clock of LAMMPS or CP2K.
struct XyzComment {
    std::vector<XyzProperty> properties{{"species", false, 0, 1}, {"pos", true, 1, 3}};
    Box box;
    std::optional<double> time;
    std::optional<int64_t> step;

    size_t columns() const { return properties.back().first + properties.back().count; }
};

/// The stream serves for errors.
XyzComment parse_xyz_comment(std::string_view line, const InputStream& stream, const ReadOptions& options);

}  // namespace mote
