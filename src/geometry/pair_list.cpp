#include "geometry/pair_list.hpp"

namespace mote {

void PairList::prepare(std::span<const Vec3> points, float radius, Vec3 period) {
    constexpr size_t usual_neighbours = 128, usual_images = 8;
    search_.build(points, radius, period);
    buffers_.resize(thread_count());
    for (auto& buffer : buffers_) buffer.resize(PeriodicSearch::buffer_size(points.size()));
    tiles_.resize((points.size() + tile_size - 1) / tile_size);
    for (Tile& tile : tiles_) {
        tile.neighbours.clear();
        tile.neighbours.reserve(tile_size * usual_neighbours);
        tile.runs.clear();
        tile.runs.reserve(tile_size * (period == Vec3{} ? 1 : usual_images));
    }
}

void PairList::store(uint32_t point, Vec3 position, std::vector<uint32_t>& buffer) {
    Tile& tile = tiles_[point / tile_size];
    search_.each_image(position, buffer, [&](const PeriodicSearch::Image& image) {
        tile.runs.push_back({tile.neighbours.size(), image.points.size(), image.positions, image.center, image.home});
        tile.neighbours.insert(tile.neighbours.end(), image.points.begin(), image.points.end());
    });
    tile.first_run[point % tile_size + 1] = tile.runs.size();
}

}  // namespace mote
