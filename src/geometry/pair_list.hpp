#pragma once

#include <span>
#include <vector>

#include "core/parallel.hpp"
#include "geometry/periodic_search.hpp"

namespace mote {

/// Each point's neighbours within a radius, itself included, stored for several passes. Allocates only the first time,
/// unless points are over four times as crowded as on a grid of half that radius.
class PairList {
public:
    /// Calls found(point) on some thread, as soon as the neighbours of that point can be read.
    template <class Found>
    void build(std::span<const Vec3> points, float radius, Vec3 period, const Found& found) {
        prepare(points, radius, period);
        parallel_tiles(points.size(), tile_size, [&](size_t begin, size_t count, size_t worker) {
            for (auto point = static_cast<uint32_t>(begin); point < begin + count; ++point) {
                store(point, points[point], buffers_[worker]);
                found(point);
            }
        });
    }

    /// Calls visit(image) for each image of the box that has neighbours of the point.
    template <class Visit>
    void each_image(uint32_t point, const Visit& visit) const {
        const Tile& tile = tiles_[point / tile_size];
        for (size_t k = tile.first_run[point % tile_size]; k < tile.first_run[point % tile_size + 1]; ++k) {
            const Run& run = tile.runs[k];
            visit(PeriodicSearch::Image{std::span(tile.neighbours).subspan(run.begin, run.count), run.positions,
                                        run.center, run.home});
        }
    }

private:
    static constexpr size_t tile_size = 128;

    struct Run {
        size_t begin, count;
        const Vec3* positions;
        Vec3 center;
        bool home;
    };

    struct Tile {
        std::vector<uint32_t> neighbours;
        std::vector<Run> runs;
        std::array<size_t, tile_size + 1> first_run{};
    };

    void prepare(std::span<const Vec3> points, float radius, Vec3 period);
    void store(uint32_t point, Vec3 position, std::vector<uint32_t>& buffer);

    PeriodicSearch search_;
    std::vector<Tile> tiles_;
    std::vector<std::vector<uint32_t>> buffers_;  ///< for each thread
};

}  // namespace mote
