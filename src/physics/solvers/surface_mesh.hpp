#pragma once

#include <memory>
#include <string>

#include "core/scene.hpp"

namespace mote {

/// The signed distance and normal of the closest point on a surface.
struct SurfaceGap {
    float distance;  ///< negative inside
    Vec3 normal;     ///< outward
};

/// A triangle mesh with signed distance queries. The sign comes from angle-weighted pseudonormals (Bærentzen and Aanæs,
/// 2005).
class SurfaceMesh {
public:
    /// Takes `rest` and `faces`. Welds coincident vertices, drops degenerate triangles, centres the bounding box on the
    /// origin, and flips a closed mesh that is inside out. `label` names it in messages.
    SurfaceMesh(const Topology& triangles, const std::string& label);
    ~SurfaceMesh();
    SurfaceMesh(const SurfaceMesh&) = delete;
    SurfaceMesh& operator=(const SurfaceMesh&) = delete;

    const Topology& triangles() const { return mesh_; }
    Vec3 center() const { return center_; }  ///< where it was
    Vec3 half() const { return half_; }
    bool closed() const { return closed_; }

    /// Whether all neighbouring triangles agree on which side is out.
    bool oriented() const { return oriented_; }

    /// An open mesh has an inside behind its triangles, but not beyond its rim.
    SurfaceGap nearest(Vec3 point) const;

    /// Samples about `pitch` apart, however fine or coarse the triangles are.
    Boundary sample(float pitch) const;

private:
    struct Index;

    void find_normals();
    void build_tree();

    Topology mesh_;
    Vec3 center_, half_;
    bool closed_ = true, oriented_ = true;
    std::unique_ptr<Index> index_;
};

}  // namespace mote
