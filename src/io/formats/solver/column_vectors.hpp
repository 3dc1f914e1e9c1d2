#pragma once

#include "io/formats/solver/columns.hpp"
#include "io/formats/solver/heading.hpp"

// Which columns belong together, whatever they mean.
namespace mote {

/// Columns that are, or may be, the components of one vector.
struct ColumnVector {
    std::string name, key;
    std::array<std::optional<Quantity::Part>, 3> axes{};

    bool whole() const { return axes[0] && axes[1]; }
};

std::vector<Heading> headings_of(std::span<const Column> columns);

/// The first, if there are several.
std::optional<size_t> column_with_key(std::span<const Heading> headings, std::string_view key);

/// Arrays of 2 or 3 components; then scalars whose names differ in a last number or an axis; then u, v and w.
std::vector<ColumnVector> find_vectors(std::span<const Column> columns, std::span<const Heading> headings);

}  // namespace mote
