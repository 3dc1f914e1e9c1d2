#include "physics/solvers/surface_mesh.hpp"

#include <fmt/format.h>

#include <Eigen/Geometry>
#include <map>
#include <numeric>
#include <unsupported/Eigen/BVH>

#include "core/error.hpp"
#include "physics/solvers/eigen.hpp"

namespace mote {
namespace {

using Corners = std::array<Vec3, 3>;
using Extent = Eigen::AlignedBox3f;

Corners corners_of(const Topology& mesh, size_t face) {
    const auto [a, b, c] = mesh.faces[face];
    return {mesh.rest[a], mesh.rest[b], mesh.rest[c]};
}

/// Twice the area, along the normal.
Vec3 area_vector(const Corners& p) { return cross(p[1] - p[0], p[2] - p[0]); }

Topology welded(const Topology& given, const std::string& label) {
    Topology mesh;
    std::map<std::array<float, 3>, uint32_t> known;
    for (size_t f = 0; f < given.faces.size(); ++f) {
        const Corners p = corners_of(given, f);
        if (!std::ranges::all_of(p, is_finite)) {
            throw Error(Fault::input,
                        fmt::format("{}: triangle {}: expected finite coordinates, found others", label, f),
                        "repair the mesh");
        }
        if (area_vector(p) == Vec3{}) continue;
        auto& face = mesh.faces.emplace_back();
        for (size_t k = 0; k < 3; ++k) {
            const auto [place, added] = known.try_emplace({p[k].x, p[k].y, p[k].z}, mesh.rest.size());
            if (added) mesh.rest.push_back(p[k]);
            face[k] = place->second;
        }
    }
    if (mesh.faces.empty()) {
        throw Error(Fault::input, label + ": expected a triangle with an area, found none",
                    "export the mesh with its faces");
    }
    mesh.edges = edges_of_cells(mesh);
    return mesh;
}

/// The nearest point of a triangle, and what it lies on: 0 to 2 a corner, 3 to 5 the edge from that corner, 6 the face.
std::pair<Vec3, size_t> nearest_on_triangle(const Corners& p, Vec3 point) {
    const Vec3 normal = normalized(area_vector(p));
    std::pair<Vec3, size_t> best{point - dot(point - p[0], normal) * normal, 6};
    float min_squared = INFINITY;
    for (size_t k = 0; k < 3; ++k) {
        const Vec3 edge = p[(k + 1) % 3] - p[k], from = point - p[k];
        if (dot(cross(edge, from), normal) >= 0) continue;
        const float along = std::clamp(dot(from, edge) / squared_norm(edge), 0.0F, 1.0F);
        if (const float squared = squared_norm(from - along * edge); squared < min_squared) {
            min_squared = squared;
            best = {p[k] + along * edge, along == 0 ? k : (along == 1 ? (k + 1) % 3 : 3 + k)};
        }
    }
    return best;
}

/// The minimizer that Eigen's BVH search takes.
struct NearestSearch {
    using Scalar = float;

    float minimumOnVolume(const Extent& box) const { return box.squaredExteriorDistance(to_eigen(point)); }  // NOLINT
    float minimumOnObject(uint32_t candidate) {                                                              // NOLINT
        const auto found = nearest_on_triangle(corners_of(mesh, candidate), point);
        const float squared = squared_norm(found.first - point);
        if (squared < min_squared) std::tie(min_squared, face, nearest) = std::tuple(squared, candidate, found);
        return squared;
    }

    const Topology& mesh;
    Vec3 point;
    float min_squared = INFINITY;
    uint32_t face = 0;
    std::pair<Vec3, size_t> nearest{};
};

/// Calls visit(centre, area vector) for pieces of a triangle that are at most `size` long.
template <class Visit>
void each_piece(const Corners& whole, float size, const Visit& visit) {
    for (std::vector<Corners> left{whole}; !left.empty();) {
        Corners p = left.back();
        left.pop_back();
        const std::array lengths{norm(p[1] - p[0]), norm(p[2] - p[1]), norm(p[0] - p[2])};
        const auto* longest = std::ranges::max_element(lengths);
        if (*longest <= size) {
            visit((p[0] + p[1] + p[2]) / 3, 0.5F * area_vector(p));
            continue;
        }
        std::ranges::rotate(p, p.begin() + (longest - lengths.data()));
        const Vec3 middle = 0.5F * (p[0] + p[1]);
        left.insert(left.end(), {{p[0], middle, p[2]}, {middle, p[1], p[2]}});
    }
}

}  // namespace

struct SurfaceMesh::Index {
    Eigen::KdBVH<float, 3, uint32_t> tree;
    std::vector<std::array<Vec3, 7>> normals;  ///< of each triangle's corners, edges and face; zero on the rim
};

SurfaceMesh::SurfaceMesh(const Topology& triangles, const std::string& label)
    : mesh_(welded(triangles, label)),
      center_(bounds_of(mesh_.rest).center()),
      half_(0.5F * bounds_of(mesh_.rest).size()),
      index_(std::make_unique<Index>()) {
    for (Vec3& vertex : mesh_.rest) vertex -= center_;
    find_normals();
    build_tree();
}

/// Also finds whether the mesh is closed and oriented.
void SurfaceMesh::find_normals() {
    std::map<Edge, Vec3> beside;  // the normal of the triangle that runs along each directed edge
    std::vector<Vec3> around(mesh_.rest.size());
    double volume = 0;
    for (size_t f = 0; f < mesh_.faces.size(); ++f) {
        const Corners p = corners_of(mesh_, f);
        const Vec3 normal = normalized(area_vector(p));
        volume += dot(p[0], area_vector(p));
        for (size_t k = 0; k < 3; ++k) {
            const Vec3 next = p[(k + 1) % 3] - p[k], last = p[(k + 2) % 3] - p[k];
            around[mesh_.faces[f][k]] += std::atan2(norm(cross(next, last)), dot(next, last)) * normal;
            if (!beside.try_emplace({mesh_.faces[f][k], mesh_.faces[f][(k + 1) % 3]}, normal).second) oriented_ = false;
        }
    }
    for (const auto& [edge, normal] : beside) {
        if (beside.contains({edge[1], edge[0]})) continue;
        around[edge[0]] = {};
        closed_ = false;
    }
    const float outward = closed_ && volume < 0 ? -1 : 1;
    for (const auto& face : mesh_.faces) {
        auto& normals = index_->normals.emplace_back();
        normals[6] = outward * beside.at({face[0], face[1]});
        for (size_t k = 0; k < 3; ++k) {
            const auto other = beside.find({face[(k + 1) % 3], face[k]});
            normals[k] = outward * around[face[k]];
            if (other != beside.end()) normals[3 + k] = normals[6] + outward * other->second;
        }
    }
}

void SurfaceMesh::build_tree() {
    std::vector<Extent> boxes;
    for (size_t f = 0; f < mesh_.faces.size(); ++f) {
        Extent& box = boxes.emplace_back();
        for (const Vec3& corner : corners_of(mesh_, f)) box.extend(to_eigen(corner));
    }
    std::vector<uint32_t> faces(boxes.size());
    std::iota(faces.begin(), faces.end(), 0);
    index_->tree.init(faces.begin(), faces.end(), boxes.begin(), boxes.end());
}

SurfaceMesh::~SurfaceMesh() = default;

SurfaceGap SurfaceMesh::nearest(Vec3 point) const {
    NearestSearch search{mesh_, point};
    Eigen::BVMinimize(index_->tree, search);
    const auto& normals = index_->normals[search.face];
    const Vec3 away = point - search.nearest.first;
    const float side = dot(away, normals[search.nearest.second]) < 0 ? -1 : 1;
    const bool on_face = search.nearest.second == 6 || norm(away) < 1e-5F * norm(half_);
    return {side * norm(away), on_face ? normals[6] : side * normalized(away)};
}

Boundary SurfaceMesh::sample(float pitch) const {
    // Small pieces are gathered by grid cell and by the axis that they face, so that no sample spans a sharp edge.
    struct Patch {
        Vec3 moment, normal;
        float area = 0;
    };
    std::map<std::array<int64_t, 4>, Patch> patches;
    for (size_t f = 0; f < mesh_.faces.size(); ++f) {
        const Vec3 normal = index_->normals[f][6];
        size_t axis = std::abs(normal.y) > std::abs(normal.x) ? 1 : 0;
        if (std::abs(normal.z) > std::abs(normal[axis])) axis = 2;
        each_piece(corners_of(mesh_, f), pitch / 3, [&](Vec3 center, Vec3 area) {
            const Vec3 cell = (center + half_) / pitch;
            Patch& patch =
                patches[{static_cast<int64_t>(cell.x), static_cast<int64_t>(cell.y), static_cast<int64_t>(cell.z),
                         static_cast<int64_t>(2 * axis) + (normal[axis] > 0 ? 1 : 0)}];
            patch = {patch.moment + norm(area) * center, patch.normal + norm(area) * normal, patch.area + norm(area)};
        });
    }
    Boundary samples;
    for (const auto& [key, patch] : patches) {
        if (patch.area == 0) continue;
        const Vec3 center = patch.moment / patch.area;
        const SurfaceGap gap = nearest(center);
        samples.position.push_back(center - gap.distance * gap.normal);
        samples.normal.push_back(normalized(patch.normal));
        samples.area.push_back(patch.area);
    }
    return samples;
}

}  // namespace mote
