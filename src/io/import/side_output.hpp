#pragma once

#include "io/formats/format.hpp"
#include "io/import/series.hpp"

// What solvers write beside their particles and walls.
namespace mote {

/// What the file holds, such as "contacts", if it is known to be neither. Otherwise null.
const char* side_output_in(const Probe& probe);

/// Whether these are inputs, logs or the like, which need no note. Readers look up by themselves those that they need.
bool is_bookkeeping(const Series& series, const Format* format);

}  // namespace mote
