#include "io/import/shuffles.hpp"

#include <algorithm>
#include <utility>

#include "geometry/cell_list.hpp"
#include "geometry/point_clouds/points.hpp"
#include "io/formats/gather.hpp"

namespace mote {

/// Rows were swapped if most of those that jump have another such row land just where they were heading.
std::optional<ShuffleDetector::Shuffle> ShuffleDetector::find_swaps(std::span<const Vec3> position,
                                                                    std::span<const uint32_t> jumpers,
                                                                    Vec3 drift) const {
    const auto landed = transformed(jumpers, [&](uint32_t row) { return position[row]; });
    CellList cells;
    cells.build(landed, 0.2F * spacing_);
    std::vector<uint32_t> buffer;
    const size_t probes = std::min<size_t>(jumpers.size(), 1000);
    size_t swapped = 0;
    std::optional<Shuffle> first;
    for (size_t probe = 0; probe < probes; ++probe) {
        const uint32_t row = jumpers[probe * jumpers.size() / probes];
        const auto found = cells.find(last_[row] + move_[row] + drift, buffer);
        if (found.empty()) continue;
        if (swapped++ == 0) first = {row, jumpers[found[0]], true};
    }
    return swapped >= 2 && 10 * swapped >= 7 * probes ? first : std::nullopt;
}

/// Most particles have parted from their nearest neighbour as far as from any other particle.
std::optional<ShuffleDetector::Shuffle> ShuffleDetector::find_scramble(std::span<const Vec3> position, size_t jumper,
                                                                       Vec3 drift) const {
    constexpr size_t probes = 31, fewest = 16;
    const size_t count = position.size();
    if (count < fewest) return std::nullopt;
    size_t parted = 0;
    double to_neighbour = 0, to_successor = 0;
    for (size_t probe = 0; probe < probes; ++probe) {
        const size_t row = probe * count / probes;
        size_t nearest = row == 0 ? 1 : 0;
        double to_all = 0;
        float successor = INFINITY;
        for (size_t other = 0; other < count; ++other) {
            if (other != row && squared_norm(last_[other] - last_[row]) < squared_norm(last_[nearest] - last_[row]))
                nearest = other;
            to_all += squared_norm(position[other] - position[row]);
            successor = std::min(successor, squared_norm(position[other] - last_[row] - move_[row] - drift));
        }
        const float before = norm(last_[nearest] - last_[row]), after = norm(position[nearest] - position[row]);
        if (after > before + spacing_ && after > 0.4 * std::sqrt(to_all / static_cast<double>(count))) ++parted;
        to_neighbour += before;
        to_successor += std::sqrt(successor);
    }
    return 3 * parted > 2 * probes ? std::optional(Shuffle{jumper, {}, to_successor < 0.55 * to_neighbour})
                                   : std::nullopt;
}

std::vector<uint32_t> ShuffleDetector::find_jumpers(std::span<const Vec3> position, Vec3 drift) const {
    std::vector<uint32_t> jumpers;
    for (uint32_t row = 0; row < position.size(); ++row) {
        if (squared_norm(position[row] - last_[row] - move_[row] - drift) > 0.3F * spacing_ * spacing_)
            jumpers.push_back(row);
    }
    return jumpers;
}

Vec3 ShuffleDetector::median_drift(std::span<const Vec3> position) const {
    std::vector<Vec3> misses(position.size());
    for (size_t row = 0; row < misses.size(); ++row) misses[row] = position[row] - last_[row] - move_[row];
    return median_point(misses);
}

std::optional<ShuffleDetector::Shuffle> ShuffleDetector::add(std::span<const Vec3> position) {
    if (last_.empty()) {
        last_.assign(position.begin(), position.end());
        move_.resize(last_.size());
        return std::nullopt;
    }
    Vec3 drift;  // no order of the rows changes it
    for (size_t row = 0; row < position.size(); ++row) drift += position[row] - last_[row] - move_[row];
    drift = drift / static_cast<float>(position.size());
    std::vector<uint32_t> jumpers = find_jumpers(position, drift);
    if (2 * jumpers.size() > position.size()) {  // a few that cross a periodic side move the mean, but not the median
        const Vec3 median = median_drift(position);
        if (auto fewer = find_jumpers(position, median); 2 * fewer.size() <= position.size())
            std::tie(jumpers, drift) = std::pair(std::move(fewer), median);
    }
    std::optional<Shuffle> shuffle = jumpers.size() >= 2 ? find_swaps(position, jumpers, drift) : std::nullopt;
    if (!shuffle && 2 * jumpers.size() > position.size()) shuffle = find_scramble(position, jumpers[0], drift);
    for (size_t row = 0; row < position.size(); ++row)
        move_[row] = position[row] - std::exchange(last_[row], position[row]);
    if (shuffle) std::ranges::fill(move_, Vec3{});
    return shuffle;
}

}  // namespace mote
