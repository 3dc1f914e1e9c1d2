#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

namespace mote {

/// The rows of a column, each of `width` values.
template <class T>
std::vector<T> gather(const std::vector<T>& column, std::span<const uint32_t> rows, size_t width = 1) {
    if (column.empty()) return {};
    std::vector<T> picked(rows.size() * width);
    for (size_t i = 0; i < rows.size(); ++i) {
        for (size_t k = 0; k < width; ++k) picked[i * width + k] = column[rows[i] * width + k];
    }
    return picked;
}

/// What `map` gives for each element.
template <class Range, class Map>
auto transformed(Range&& range, const Map& map) {
    std::vector<std::remove_cvref_t<std::invoke_result_t<const Map&, std::ranges::range_reference_t<Range>>>> results;
    results.reserve(std::ranges::size(range));
    std::ranges::transform(range, std::back_inserter(results), map);
    return results;
}

}  // namespace mote
