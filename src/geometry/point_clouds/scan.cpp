#include "geometry/point_clouds/scan.hpp"

#include <algorithm>

#include "geometry/cell_list.hpp"
#include "geometry/point_clouds/points.hpp"
#include "geometry/sampling.hpp"

namespace mote {

float scan_pitch(std::span<const Vec3> scan) { return estimate_spacing(scan, 2); }

std::optional<float> wall_margin(std::span<const Vec3> scan, float pitch, const Walls& walls) {
    constexpr size_t most_tested = 400;
    std::vector<uint32_t> buffer;
    std::vector<Vec3> near, clear;
    for (const Vec3& point : scan) {
        const auto gap = walls.gap(point, buffer);
        (gap && gap->distance < 2.5F * pitch ? near : clear).push_back(point);
    }
    // The body's own points near a wall have more of it above them, unless all of it is that flat.
    if (clear.empty()) return std::nullopt;
    std::vector<float> gaps;
    near = thinned(near, most_tested);
    for (const Vec3& point : near) {
        const Walls::Gap gap = walls.gap(point, buffer).value_or(Walls::Gap{});
        const Vec3 up = walls.boundary().normal[gap.sample];
        const auto covers = [&](Vec3 other) { return squared_norm(cross(other - point, up)) < 9 * pitch * pitch; };
        if (std::ranges::none_of(clear, covers)) gaps.push_back(gap.distance);
    }
    if (gaps.size() < std::max<size_t>(20, near.size() / 4)) return std::nullopt;
    const float level = quantile_of(gaps, 0.5), deviation = (quantile_of(gaps, 0.75) - quantile_of(gaps, 0.25)) / 1.35F;
    return level + std::max(3 * deviation, 0.1F * pitch);
}

void drop_wall_points(std::vector<Vec3>& cloud, const Walls& walls, float margin) {
    std::vector<uint32_t> buffer;
    std::erase_if(cloud, [&](Vec3 point) {
        const auto gap = walls.gap(point, buffer);
        return gap && gap->distance < margin;
    });
}

void drop_strays(std::vector<Vec3>& scan, float pitch) {
    CellList cells;
    cells.build(scan, 3 * pitch);
    std::vector<uint32_t> buffer;
    std::vector<bool> reached(scan.size());
    std::vector<std::vector<Vec3>> islands;
    size_t largest = 0;
    for (size_t seed = 0; seed < scan.size(); ++seed) {
        if (reached[seed]) continue;
        reached[seed] = true;
        std::vector<Vec3>& island = islands.emplace_back(1, scan[seed]);
        for (size_t next = 0; next < island.size(); ++next) {
            for (const uint32_t i : cells.find(island[next], buffer)) {
                if (!reached[i]) island.push_back(scan[i]);
                reached[i] = true;
            }
        }
        largest = std::max(largest, island.size());
    }
    scan.clear();
    for (const std::vector<Vec3>& island : islands) {
        if (20 * island.size() >= largest) scan.insert(scan.end(), island.begin(), island.end());
    }
}

}  // namespace mote
