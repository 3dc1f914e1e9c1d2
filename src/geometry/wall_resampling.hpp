#pragma once

#include <cstdint>
#include <vector>

#include "core/scene.hpp"

namespace mote {

/// A scene's walls with samples about a spacing apart, which is what sums over them need. A much coarser sample is
/// split over its Voronoi cell, and much denser ones are merged. The others stay as they are.
class WallResampling {
public:
    explicit WallResampling(const Scene& scene);

    bool changes_nothing() const { return children_.empty(); }

    /// For each new sample, the given one that it moves with and has the attributes of.
    std::vector<int64_t> parents() const;

    /// Resamples the scene's boundary as it is after a step of `duration`. Allocates only the first time.
    void apply(const Boundary& given, float duration, Boundary& resampled) const;

    struct Child {
        uint32_t parent;
        uint32_t guide;  ///< a neighbour of the parent, towards which its tangent points; itself if it has none
        float along, across, area;
    };

private:
    std::vector<Child> children_;
    Vec3 period_;
    int dimension_;
};

}  // namespace mote
