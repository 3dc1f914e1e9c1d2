#include "io/formats/solver/column_vectors.hpp"

#include <algorithm>
#include <map>

namespace mote {
namespace {

using Part = Quantity::Part;

/// Without w, u and v beside a z are texture coordinates.
std::optional<ColumnVector> find_uvw(std::span<const Column> columns, std::span<const Heading> headings) {
    const auto is_scalar = [&](size_t column) { return columns[column].components == 1; };
    const auto u = column_with_key(headings, "u"), v = column_with_key(headings, "v"),
               w = column_with_key(headings, "w");
    if (!u || !v || !is_scalar(*u) || !is_scalar(*v)) return std::nullopt;
    if (!w && (column_with_key(headings, "z") || !is_scalar(0))) return std::nullopt;
    return ColumnVector{"uvw", "uvw", {Part{*u}, Part{*v}, w ? std::optional(Part{*w}) : std::nullopt}};
}

}  // namespace

std::vector<Heading> headings_of(std::span<const Column> columns) {
    return transformed(columns, [](const Column& column) { return Heading(column.name); });
}

std::optional<size_t> column_with_key(std::span<const Heading> headings, std::string_view key) {
    const auto found = std::ranges::find(headings, key, &Heading::key);
    return found == headings.end() ? std::nullopt : std::optional<size_t>(found - headings.begin());
}

std::vector<ColumnVector> find_vectors(std::span<const Column> columns, std::span<const Heading> headings) {
    std::vector<ColumnVector> vectors;
    std::map<std::pair<std::string, bool>, std::map<size_t, size_t>> groups;  // the column of each component
    for (size_t c = 0; c < columns.size(); ++c) {
        const Heading& heading = headings[c];
        const size_t components = columns[c].components;
        if (components == 1 && heading.component) {
            groups[{name_key(heading.stem), heading.numbered}].emplace(*heading.component, c);
        } else if (components != 1 && components <= 3) {
            ColumnVector& whole = vectors.emplace_back(ColumnVector{heading.name, heading.key});
            for (size_t k = 0; k < components; ++k) whole.axes[k] = Part{c, k};
        }
    }
    for (const auto& [key, members] : groups) {
        const size_t first = key.second && !members.contains(0) ? 1 : 0;
        if (members.rbegin()->first > first + 2) continue;
        ColumnVector& group = vectors.emplace_back(ColumnVector{headings[members.begin()->second].stem, key.first});
        for (const auto& [component, column] : members) group.axes[component - first] = Part{column};
    }
    if (auto uvw = find_uvw(columns, headings)) vectors.push_back(std::move(*uvw));
    return vectors;
}

}  // namespace mote
