#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "core/scene.hpp"

namespace mote::vbd {

/// In a substep gravity moves a vertex by a fraction of a micrometre, which a float position would round away.
struct Vec3d {
    double x = 0, y = 0, z = 0;
};

inline Vec3d widen(Vec3 a) { return {a.x, a.y, a.z}; }
inline Vec3 narrow(Vec3d a) { return {static_cast<float>(a.x), static_cast<float>(a.y), static_cast<float>(a.z)}; }

inline Vec3d operator+(Vec3d a, Vec3d b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3d operator-(Vec3d a, Vec3d b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3d operator*(double s, Vec3d a) { return {s * a.x, s * a.y, s * a.z}; }
inline Vec3d& operator+=(Vec3d& a, Vec3d b) { return a = a + b; }
inline Vec3d& operator-=(Vec3d& a, Vec3d b) { return a = a - b; }

inline double dot(Vec3d a, Vec3d b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Vec3d cross(Vec3d a, Vec3d b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
inline double squared_norm(Vec3d a) { return dot(a, a); }
inline double norm(Vec3d a) { return std::sqrt(dot(a, a)); }

/// `a`, shortened to `length` if it is longer.
inline Vec3d clamped(Vec3d a, double length) { return squared_norm(a) > length * length ? length / norm(a) * a : a; }

using Points = std::span<const Vec3d>;

inline std::vector<Vec3d> rest_positions(const Scene& scene) {
    std::vector<Vec3d> rest(scene.size());
    std::ranges::transform(scene.topology.rest, rest.begin(), widen);
    return rest;
}

inline double total_mass(const Scene& scene) { return std::accumulate(scene.mass.begin(), scene.mass.end(), 0.0); }

/// A symmetric 3 x 3 matrix.
struct Symmetric {
    double xx = 0, yy = 0, zz = 0, xy = 0, xz = 0, yz = 0;

    void add_identity(double scale) {
        xx += scale;
        yy += scale;
        zz += scale;
    }

    /// Adds scale a a^T.
    void add_outer(double scale, Vec3d a) {
        const Vec3d b = scale * a;
        xx += a.x * b.x;
        yy += a.y * b.y;
        zz += a.z * b.z;
        xy += a.x * b.y;
        xz += a.x * b.z;
        yz += a.y * b.z;
    }

    double trace() const { return xx + yy + zz; }

    Symmetric inverse() const {
        const Vec3d row{yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy};
        const double s = 1 / dot(row, {xx, xy, xz});
        return {s * row.x, s * (xx * zz - xz * xz), s * (xx * yy - xy * xy), s * row.y,
                s * row.z, s * (xy * xz - xx * yz)};
    }

    Vec3d operator*(Vec3d a) const { return {dot({xx, xy, xz}, a), dot({xy, yy, yz}, a), dot({xz, yz, zz}, a)}; }
};

/// One vertex's Newton system: hessian * step = force.
struct Block {
    Vec3d force;
    Symmetric hessian;
};

/// A list for each vertex.
template <class Item>
using PerVertex = std::vector<std::vector<Item>>;

}  // namespace mote::vbd
