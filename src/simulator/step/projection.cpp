#include "simulator/step/projection.hpp"

#include "core/parallel.hpp"

namespace mote {

WallProjection::WallProjection(const Scene& scene, float clearance)
    : scene_(scene),
      clearance_(clearance),
      clearings_(scene.size()),
      found_(thread_count(), std::vector<uint32_t>(PeriodicSearch::buffer_size(scene.boundary.size()))) {}

void WallProjection::apply(const Walls& walls, bool still, State& state) {
    const bool remember = still && !scene_.periodic();
    parallel_tiles(state.size(), 128, [&](size_t begin, size_t count, size_t worker) {
        size_t moved = 0;
        for (size_t i = begin; i < begin + count; ++i) {
            Walls::Clearing* clearing = remember ? &clearings_[i] : nullptr;
            if (scene_.is_prescribed(i) || (remember && clearing->holds(state.position[i]))) continue;
            if (walls.project(state.position[i], state.velocity[i], clearance_, found_[worker], clearing)) ++moved;
        }
        count_ += moved;
    });
}

}  // namespace mote
