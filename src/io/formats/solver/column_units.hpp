#pragma once

#include "io/formats/solver/columns.hpp"
#include "io/formats/solver/heading.hpp"

namespace mote {

/// The file's units are those of its first position, time and mass. Other components are scaled to them.
void find_units(Layout& layout, std::span<const Heading> headings, const ReadOptions& options);

}  // namespace mote
