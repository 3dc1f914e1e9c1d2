#include "physics/solvers/sph_neighbours.hpp"

#include "core/parallel.hpp"

namespace mote {

SphNeighbours::SphNeighbours(int dimension, float spacing, Vec3 period)
    : kernel_(dimension, spacing), cells_(2 * spacing, period) {}

void SphNeighbours::rebuild(std::span<const Vec3> positions) {
    cells_.build(positions);
    rows_.resize(positions.size());
    blocks_.resize((positions.size() + tile - 1) / tile);
    buffers_.resize(thread_count());
    parallel_tiles(positions.size(), tile, [&](size_t begin, size_t count, size_t worker) {
        blocks_[begin / tile].clear();
        for (size_t i = begin; i < begin + count; ++i) fill_row(static_cast<uint32_t>(i), buffers_[worker]);
    });
}

void SphNeighbours::fill_row(uint32_t i, std::vector<uint32_t>& buffer) {
    const Vec3 center = cells_.position(i);
    const std::span<const uint32_t> near = cells_.find(center, buffer);
    std::vector<Block>& blocks = blocks_[i / tile];
    const auto begin = static_cast<uint32_t>(blocks.size());
    Lanes weight = Lanes::Zero(), gradient = Lanes::Zero(), squared_gradient = Lanes::Zero();
    for (size_t first = 0; first < near.size(); first += 4) {
        const auto image = [&](size_t k) { return first + k < near.size() ? near[first + k] : i; };
        const std::array<uint32_t, 4> j{image(0), image(1), image(2), image(3)};
        const auto offset = [&](size_t axis) -> Lanes {
            const auto at = [&](size_t k) { return cells_.position(j[k])[axis]; };
            return Lanes(at(0), at(1), at(2), at(3)) - center[axis];
        };
        const Lanes x = offset(0), y = offset(1), z = offset(2), squared = x * x + y * y + z * z;
        const Lanes other = (1e30F * squared).min(1.0F);
        const auto at = kernel_(squared);
        Eigen::Array44f g;
        g << at.slope * x, at.slope * y, at.slope * z, at.slope * other;
        g.transposeInPlace();
        blocks.push_back({{g.col(0), g.col(1), g.col(2), g.col(3)},
                          {cells_.owner(j[0]), cells_.owner(j[1]), cells_.owner(j[2]), cells_.owner(j[3])}});
        weight += other * at.weight;
        gradient += (g.col(0) + g.col(1)) + (g.col(2) + g.col(3));
        squared_gradient += at.slope.square() * squared;
    }
    const float own = kernel_(Lanes::Zero()).weight[0];
    rows_[i] = {{gradient, own + weight.sum(), squared_gradient.sum()}, begin, static_cast<uint32_t>(blocks.size())};
}

}  // namespace mote
