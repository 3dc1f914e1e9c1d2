#include "simulator/tokens/grid.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace mote {

void TokenGrid::Index::clear() {
    std::ranges::fill(entries_, Entry{});
    count_ = 0;
}

TokenGrid::Index::Entry& TokenGrid::Index::find(uint64_t key) {
    for (size_t at = key * 0x9e3779b97f4a7c15U >> 37U;; ++at) {
        Entry& entry = entries_[at & (entries_.size() - 1)];
        if (entry.key == key || entry.key == 0) return entry;
    }
}

uint32_t TokenGrid::Index::number(std::array<int32_t, 3> place) {
    uint64_t key = 1;
    for (const int32_t along : place) key = key << 21U | (static_cast<uint32_t>(along) & 0x1fffffU);
    Entry& entry = find(key);
    if (entry.key != 0) return entry.number;
    entry = {key, count_};
    if (size_t{3} * ++count_ > entries_.size()) {
        for (const Entry& old : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
            if (old.key != 0) find(old.key) = old;
        }
    }
    return count_ - 1;
}

std::array<int32_t, 3> TokenGrid::wrapped(std::array<int32_t, 3> place) const {
    for (size_t axis = 0; axis < 3; ++axis) {
        if (wrap_[axis] > 0) place[axis] = (place[axis] % wrap_[axis] + wrap_[axis]) % wrap_[axis];
    }
    return place;
}

void TokenGrid::build(std::span<const Vec3> points, std::array<int32_t, 3> wrap, int dimension, bool along_curve) {
    constexpr size_t tile_rows = 96;
    wrap_ = wrap;
    find_cells(points, dimension);
    tiles_.clear();
    for (uint32_t c = 0, first = 0; c < cells_.size(); ++c) {
        cells_[c].first = first;
        if (c == 0 || first >= cells_[tiles_.back().begin].first + tile_rows) tiles_.push_back({c, 0});
        ++tiles_.back().count;
        first += std::exchange(cells_[c].count, 0);
    }
    order_.resize(points.size());
    for (uint32_t i = 0; i < points.size(); ++i) {
        Cell& cell = cells_[cell_of_[i]];
        order_[cell.first + cell.count++] = i;
    }
    find_tokens(dimension);
    if (along_curve) sort_tokens();
}

/// A fraction keeps off 0 and 1, so that every token has some mass.
void TokenGrid::find_cells(std::span<const Vec3> points, int dimension) {
    static constexpr float furthest = 1e6F, margin = 1e-4F;
    index_.clear();
    cells_.clear();
    cell_of_.resize(points.size());
    fractions_.resize(points.size());
    for (size_t i = 0; i < points.size(); ++i) {
        std::array<int32_t, 3> place{};
        const auto split = [](float along, int32_t& whole) {
            along = std::abs(along) < furthest ? along : 0;
            whole = static_cast<int32_t>(along);
            whole -= along < static_cast<float>(whole) ? 1 : 0;
            return std::min(std::max(along - static_cast<float>(whole), margin), 1 - margin);
        };
        const Vec3 at = points[i];
        fractions_[i] = {split(at.x, place[0]), split(at.y, place[1]), dimension == 3 ? split(at.z, place[2]) : 0};
        place = wrapped(place);
        cell_of_[i] = index_.number(place);
        if (cell_of_[i] == cells_.size()) cells_.push_back({place});
        ++cells_[cell_of_[i]].count;
    }
}

void TokenGrid::find_tokens(int dimension) {
    index_.clear();
    places_.clear();
    for (Cell& cell : cells_) {
        for (uint32_t k = 0; k < corners; ++k) {
            const auto bit = [&](uint32_t shift) { return static_cast<int32_t>(k >> shift & 1U); };
            const auto [x, y, z] = wrapped(
                {cell.place[0] + bit(2), cell.place[1] + bit(1), cell.place[2] + (dimension == 3 ? bit(0) : 0)});
            cell.tokens[k] = index_.number({x, y, z});
            if (cell.tokens[k] == places_.size())
                places_.push_back({static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)});
        }
    }
}

void TokenGrid::sort_tokens() {
    curve_.sort(places_, 1);
    spare_places_ = places_;
    numbers_.resize(tokens());
    for (uint32_t k = 0; k < tokens(); ++k) {
        numbers_[curve_.order()[k]] = k;
        places_[k] = spare_places_[curve_.order()[k]];
    }
    for (Cell& cell : cells_) {
        for (uint32_t& token : cell.tokens) token = numbers_[token];
    }
}

/// Union-find, with the least token of a set as its root.
size_t TokenGrid::label_bodies(std::vector<uint32_t>& labels) {
    std::vector<uint32_t>& parents = numbers_;
    parents.resize(tokens());
    std::iota(parents.begin(), parents.end(), 0);
    const auto root_of = [&](uint32_t token) {
        while (parents[token] != token) token = parents[token] = parents[parents[token]];
        return token;
    };
    for (const Cell& cell : cells_) {
        uint32_t root = root_of(cell.tokens[0]);
        for (const uint32_t token : cell.tokens) {
            const uint32_t other = root_of(token);
            parents[std::max(root, other)] = std::min(root, other);
            root = std::min(root, other);
        }
    }
    uint32_t count = 0;
    for (uint32_t token = 0; token < tokens(); ++token)
        parents[token] = parents[token] == token ? count++ : parents[parents[token]];
    labels.resize(order_.size());
    for (size_t i = 0; i < labels.size(); ++i) labels[i] = parents[cells_[cell_of_[i]].tokens[0]];
    return count;
}

}  // namespace mote
