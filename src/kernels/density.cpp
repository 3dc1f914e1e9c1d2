#include "kernels/density.hpp"

#include "core/parallel.hpp"

namespace mote {
namespace {

constexpr size_t tile = 128;

}  // namespace

void DensityField::measure(const State& state, const Walls& walls) {
    positions_ = state.position;
    cells_.build(positions_, density_reach * scene_.spacing);
    points_.resize(state.size());
    found_.resize(thread_count());
    for (auto& buffer : found_) buffer.resize(CellList::buffer_size(std::max(state.size(), walls.boundary().size())));
    parallel_tiles(state.size(), tile, [&](size_t begin, size_t count, size_t worker) {
        for (size_t i = begin; i < begin + count; ++i) {
            const Vec3 position = positions_[i], velocity = state.velocity[i];
            DensitySum sum(scene_.spacing, scene_.dimension);
            for (const uint32_t sample : walls.find(position, found_[worker])) {
                sum.add_wall(walls.boundary(), sample, position, velocity);
            }
            const Vec3 wall_gradient = sum.gradient;
            float squares = 0;
            for (const uint32_t j : cells_.find(position, found_[worker])) {
                if (j != i) squares += squared_norm(sum.add(positions_[j] - position, state.velocity[j] - velocity));
            }
            points_[i] = {sum.density, sum.rate, squares + squared_norm(sum.gradient), wall_gradient};
        }
    });
}

std::span<const Vec3> DensityField::gradient(std::span<const float> weights) {
    gradient_.resize(positions_.size());
    parallel_tiles(positions_.size(), tile, [&](size_t begin, size_t count, size_t worker) {
        for (size_t i = begin; i < begin + count; ++i) {
            DensitySum sum(scene_.spacing, scene_.dimension);
            for (const uint32_t j : cells_.find(positions_[i], found_[worker])) {
                if (const float weight = weights[i] + weights[j]; weight != 0) {
                    sum.add(positions_[j] - positions_[i], {}, weight);
                }
            }
            gradient_[i] = sum.gradient + weights[i] * points_[i].wall_gradient;
        }
    });
    return gradient_;
}

}  // namespace mote
