#pragma once

#include <atomic>
#include <vector>

#include "geometry/walls.hpp"

namespace mote {

/// Puts free particles back out of walls. Where walls stand still, each particle remembers how far it may go before it
/// has to look again. It allocates only in the constructor.
class WallProjection {
public:
    WallProjection(const Scene& scene, float clearance);

    /// `still` says that these are the scene's own walls, as at every other call that says so.
    void apply(const Walls& walls, bool still, State& state);

    /// The particles that were moved, over all calls.
    size_t count() const { return count_; }

private:
    const Scene& scene_;
    float clearance_;
    std::vector<Walls::Clearing> clearings_;
    std::vector<std::vector<uint32_t>> found_;  ///< for each thread
    std::atomic<size_t> count_{0};
};

}  // namespace mote
