#pragma once

#include "core/vec.hpp"
#include "kernels/lanes.hpp"
#include "kernels/tape.hpp"

// Small vectors and tensors of floats or of traced numbers.
namespace mote {

template <class Real>
struct Vector3 {
    Vector3() = default;
    Vector3(const Real& x, const Real& y, const Real& z) : x(x), y(y), z(z) {}
    Vector3(Vec3 v) : x(v.x), y(v.y), z(v.z) {}
    static Vector3 load(const Real* from) { return {from[0], from[1], from[2]}; }

    friend Vector3 operator+(const Vector3& a, const Vector3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
    friend Vector3 operator-(const Vector3& a, const Vector3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
    friend Vector3 operator*(const Real& a, const Vector3& b) { return {a * b.x, a * b.y, a * b.z}; }
    friend Real dot(const Vector3& a, const Vector3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
    friend Vector3 cross(const Vector3& a, const Vector3& b) {
        return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
    }
    Vector3& operator+=(const Vector3& other) { return *this = *this + other; }

    Real x{}, y{}, z{};
};

template <class Real>
Vec3 value_of(const Vector3<Real>& v) {
    return {value_of(v.x), value_of(v.y), value_of(v.z)};
}

inline Vector3<Traced> variable(Tape& tape, Vec3 v) {
    return {tape.variable(v.x), tape.variable(v.y), tape.variable(v.z)};
}
inline Vec3 gradient(const Tape& tape, const Vector3<Traced>& v) {
    return {tape.gradient(v.x), tape.gradient(v.y), tape.gradient(v.z)};
}
inline void seed(Tape& tape, const Vector3<Traced>& v, Vec3 gradient) {
    tape.seed(v.x, gradient.x);
    tape.seed(v.y, gradient.y);
    tape.seed(v.z, gradient.z);
}

/// In the order of `tensor_components`.
template <class Real>
struct Symmetric {
    static Symmetric load(const Real* from) { return {from[0], from[1], from[2], from[3], from[4], from[5]}; }

    Vector3<Real> operator*(const Vector3<Real>& v) const {
        return {xx * v.x + xy * v.y + xz * v.z, xy * v.x + yy * v.y + yz * v.z, xz * v.x + yz * v.y + zz * v.z};
    }

    /// The same for three vectors of lanes.
    std::array<Oct<Real>, 3> operator*(const std::array<Oct<Real>, 3>& v) const {
        return {xx * v[0] + xy * v[1] + xz * v[2], xy * v[0] + yy * v[1] + yz * v[2],
                xz * v[0] + yz * v[1] + zz * v[2]};
    }

    /// Of itself plus `softening` times the identity.
    Symmetric inverse(float softening) const {
        const Real a = xx + softening, b = yy + softening, c = zz + softening;
        const Real first = b * c - yz * yz, second = xz * yz - xy * c, third = xy * yz - xz * b;
        const Real per = Real(1) / (a * first + xy * second + xz * third);
        return {per * first, per * (a * c - xz * xz), per * (a * b - xy * xy), per * second,
                per * third, per * (xy * xz - a * yz)};
    }

    Real xx{}, yy{}, zz{}, xy{}, xz{}, yz{};
};

/// A twin has two vectors, each with a spare lane: one for the velocity at the end of the step, and one for the
/// displacement over it.
template <class Real>
Oct<Real> twin(const Vector3<Real>& first, const Vector3<Real>& second, Real first_spare = {}, Real second_spare = {}) {
    return {first.x, first.y, first.z, first_spare, second.x, second.y, second.z, second_spare};
}

template <class Real>
Vector3<Real> half_of(const Oct<Real>& both, size_t which) {
    return {both[4 * which], both[4 * which + 1], both[4 * which + 2]};
}

template <class Real>
Oct<Real> halves(Real first, Real second) {
    return {first, first, first, {}, second, second, second, {}};
}

/// From 0 up to 0, smoothly to 1 at 1.
template <class Real>
Real smooth_step(Real x) {
    const Real t = at_most(at_least(x, 0), 1);
    return t * t * (Real(3) - Real(2) * t);
}

/// A vector's direction, fading to zero below the length `creep`.
template <class Real>
Vector3<Real> soft_unit(const Vector3<Real>& v, float creep) {
    return inverse_root(dot(v, v) + creep * creep) * v;
}

}  // namespace mote
