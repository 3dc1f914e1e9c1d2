#pragma once

#include <vector>

#include "geometry/density.hpp"
#include "simulator/features/geometry.hpp"

namespace mote {

/// For a model of incompressible data, nudges apart particles that are denser than the data ever is. Without this,
/// losses of volume too small to matter in one step add up over hundreds. Allocates only the first time.
class CrowdingRelief {
public:
    explicit CrowdingRelief(const SceneGeometry& geometry)
        : scene_(geometry.scene()), ceiling_(geometry.model().scales.density_ceiling), field_(scene_) {}

    void apply(const Walls& walls, State& state);

private:
    const Scene& scene_;
    float ceiling_;
    DensityField field_;
    std::vector<float> pressure_;
};

}  // namespace mote
