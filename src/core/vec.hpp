#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>

namespace mote {

/// Three packed floats, so that a span of them is an [N,3] array. 2D data has z = 0.
struct Vec3 {
    float x = 0, y = 0, z = 0;

    float operator[](size_t axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }
    float& operator[](size_t axis) { return axis == 0 ? x : (axis == 1 ? y : z); }
    bool operator==(const Vec3&) const = default;
};
static_assert(sizeof(Vec3) == 3 * sizeof(float));

inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
inline Vec3 operator*(float s, Vec3 a) { return {s * a.x, s * a.y, s * a.z}; }
inline Vec3 operator/(Vec3 a, float s) { return {a.x / s, a.y / s, a.z / s}; }
inline Vec3& operator+=(Vec3& a, Vec3 b) { return a = a + b; }
inline Vec3& operator-=(Vec3& a, Vec3 b) { return a = a - b; }

inline float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Vec3 cross(Vec3 a, Vec3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
inline float squared_norm(Vec3 a) { return dot(a, a); }
inline float norm(Vec3 a) { return std::sqrt(dot(a, a)); }
inline bool is_finite(Vec3 a) { return std::isfinite(a.x) && std::isfinite(a.y) && std::isfinite(a.z); }

/// The zero vector stays zero.
inline Vec3 normalized(Vec3 a) { return a / std::max(norm(a), 1e-20F); }

/// A unit vector at right angles to the unit vector `a`.
inline Vec3 perpendicular(Vec3 a) {
    const Vec3 other = std::abs(a.x) < 0.9F ? Vec3{1, 0, 0} : Vec3{0, 0, 1};
    return normalized(other - dot(other, a) * a);
}

/// An orthonormal basis. It is left-handed when it mirrors.
struct Basis {
    std::array<Vec3, 3> axis{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

    Vec3 to_local(Vec3 a) const { return {dot(axis[0], a), dot(axis[1], a), dot(axis[2], a)}; }
    Vec3 to_world(Vec3 a) const { return a.x * axis[0] + a.y * axis[1] + a.z * axis[2]; }
    bool mirrors() const { return dot(cross(axis[0], axis[1]), axis[2]) < 0; }

    /// This basis turned about the unit vector `about` (Rodrigues' formula).
    Basis turned(Vec3 about, float radians) const {
        const float c = std::cos(radians), s = std::sin(radians);
        Basis result = *this;
        for (Vec3& a : result.axis) a = c * a + s * cross(about, a) + ((1 - c) * dot(about, a)) * about;
        return result;
    }
};

struct Bounds {
    Vec3 low{INFINITY, INFINITY, INFINITY}, high{-INFINITY, -INFINITY, -INFINITY};

    void include(Vec3 p) {
        low = {std::min(low.x, p.x), std::min(low.y, p.y), std::min(low.z, p.z)};
        high = {std::max(high.x, p.x), std::max(high.y, p.y), std::max(high.z, p.z)};
    }
    void include(std::span<const Vec3> points) {
        for (const Vec3& p : points) include(p);
    }
    Vec3 size() const { return high - low; }
    Vec3 center() const { return 0.5F * (low + high); }
};

inline Bounds bounds_of(std::span<const Vec3> points) {
    Bounds bounds;
    bounds.include(points);
    return bounds;
}

}  // namespace mote
