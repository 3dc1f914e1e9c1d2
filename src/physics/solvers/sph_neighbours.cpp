#include "physics/solvers/sph_neighbours.hpp"

#include "core/parallel.hpp"

namespace mote {

SphNeighbours::SphNeighbours(int dimension, float spacing, Vec3 period)
    : kernel_(dimension, spacing), radius_(2 * spacing), period_(period) {}

void SphNeighbours::rebuild(std::span<const Vec3> positions) {
    search_.build(positions, radius_, period_, 1);
    rows_.resize(positions.size());
    blocks_.resize((positions.size() + tile - 1) / tile);
    buffers_.resize(thread_count());
    parallel_tiles(positions.size(), tile, [&](size_t begin, size_t count, size_t worker) {
        blocks_[begin / tile].clear();
        for (size_t i = begin; i < begin + count; ++i)
            fill_row(static_cast<uint32_t>(i), positions[i], buffers_[worker]);
    });
}

void SphNeighbours::fill_row(uint32_t i, Vec3 position, std::vector<uint32_t>& buffer) {
    std::vector<Block>& blocks = blocks_[i / tile];
    const auto begin = static_cast<uint32_t>(blocks.size());
    Lanes weight = Lanes::Zero(), gradient = Lanes::Zero(), squared_gradient = Lanes::Zero();
    search_.each_image(position, buffer, [&](const PeriodicSearch::Image& image) {
        const std::span<const uint32_t> near = image.points;
        for (size_t first = 0; first < near.size(); first += 4) {
            const auto index = [&](size_t k) { return first + k < near.size() ? near[first + k] : i; };
            const auto point = [&](size_t k) {
                return first + k < near.size() ? &image.positions[near[first + k]] : &image.center;
            };
            const std::array<const Vec3*, 4> p{point(0), point(1), point(2), point(3)};
            const auto offset = [&](size_t axis) -> Lanes {
                return Lanes((*p[0])[axis], (*p[1])[axis], (*p[2])[axis], (*p[3])[axis]) - image.center[axis];
            };
            const Lanes x = offset(0), y = offset(1), z = offset(2), squared = x * x + y * y + z * z;
            const Lanes other = (1e30F * squared).min(1.0F);
            const auto at = kernel_(squared);
            Eigen::Array44f g;
            g << at.slope * x, at.slope * y, at.slope * z, at.slope * other;
            g.transposeInPlace();
            blocks.push_back({{g.col(0), g.col(1), g.col(2), g.col(3)}, {index(0), index(1), index(2), index(3)}});
            weight += other * at.weight;
            gradient += (g.col(0) + g.col(1)) + (g.col(2) + g.col(3));
            squared_gradient += at.slope.square() * squared;
        }
    });
    const float own = kernel_(Lanes::Zero()).weight[0];
    rows_[i] = {{gradient, own + weight.sum(), squared_gradient.sum()}, begin, static_cast<uint32_t>(blocks.size())};
}

}  // namespace mote
