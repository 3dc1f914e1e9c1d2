#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "geometry/density.hpp"
#include "simulator/features/geometry.hpp"

// What a material's step enforces after the network. Nothing here allocates after its first call.
namespace mote {

/// What a wall did to one particle, for gradients.
struct WallContact {
    Vec3 normal;  ///< zero if the particle was not moved
    uint32_t sample = 0;
    bool stopped = false;  ///< whether it also lost its normal velocity
};

/// Projects free particles out of walls. If they are static, each caches how far it may move before a new search.
class WallProjection {
public:
    WallProjection(const Scene& scene, float clearance);

    /// `is_static` says that these are the scene's own walls, the same at every such call. `contacts` is empty, or has
    /// a blank entry for each particle.
    void apply(const Walls& walls, bool is_static, State& state, std::span<WallContact> contacts = {});

    /// The particles that were moved, over all calls.
    size_t count() const { return count_; }

private:
    const Scene& scene_;
    float clearance_;
    std::vector<Walls::Clearing> clearings_;
    std::vector<std::vector<uint32_t>> found_;  ///< for each thread
    std::atomic<size_t> count_{0};
};

/// The density constraint (crowding relief) of an incompressible model, and then wall projection.
class MaterialConstraints {
public:
    MaterialConstraints(const SceneGeometry& geometry, bool project);

    void apply(const StepGeometry& step, State& state, std::span<WallContact> contacts = {});
    size_t projections() const { return projection_.count(); }

private:
    void relieve_crowding(const StepGeometry& step, State& state);

    bool project_;
    DensityField density_;
    std::vector<float> pressure_;
    WallProjection projection_;
};

}  // namespace mote
