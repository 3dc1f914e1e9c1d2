#pragma once

#include "kernels/packs.hpp"

// The elements of an elastic body. Each takes the offsets `d` of its other corners from the first, in spacings, hands
// its strains to a law, and gives the gradient `g` of the work that the law's stresses do. On dual numbers the same
// code is its own adjoint, since the derivative of such a gradient is symmetric; see element_forces.cpp.
//
//     law.spring(strain, gain)      the stress of a spring with that gain
//     law.branch(channel, strain)   that of a Maxwell branch, which creeps and yields
//     law.modulus(energy)           the factor of an energy that is proportional to the stiffness
namespace mote {

/// The constants of an element's law. Stiffnesses are energies, for a strain of 1.
enum Gain : uint8_t {
    gain_stiffness,
    gain_bulk,
    gain_branch,     ///< the stiffness of a Maxwell branch
    gain_viscosity,  ///< of its dashpot; within a step, the share of the branch's strain that relaxes in a substep
    gain_yield,      ///< the branch's strain below which its dashpot does not move
    gain_count
};

/// Of a spring and a branch side by side.
template <class Real, class Law>
Real stress_of(const Law& law, size_t channel, const Real& strain, Gain gain) {
    return law.spring(strain, gain) + law.branch(channel, strain);
}

/// An edge: a spring, or in a solid just the branch. Its shape is 1 / length.
struct Bar {
    static constexpr size_t corners = 2, shapes = 1, channels = 1;

    template <class Real, class Law>
    static void gradient(const Pack* shape, const Vector3<Real>* d, Law& law, Vector3<Real>* g) {
        const Real squared = dot(d[0], d[0]) + Pack(1e-12F), per_length = shape[0] * inverse_root(squared);
        g[0] = (stress_of(law, 0, squared * per_length - Pack(1), gain_stiffness) * per_length) * d[0];
    }
};

/// A St Venant-Kirchhoff membrane, in the modes of Green's strain: area, and two shears. Its shape is the inverse of
/// the rest offsets, in a frame that makes it triangular.
struct Triangle {
    static constexpr size_t corners = 3, shapes = 3, channels = 3;

    template <class Real, class Law>
    static void gradient(const Pack* shape, const Vector3<Real>* d, Law& law, Vector3<Real>* g) {
        const Vector3<Real> a = shape[0] * d[0], b = shape[1] * d[0] + shape[2] * d[1];
        const Real aa = dot(a, a), bb = dot(b, b);
        const Real area = stress_of(law, 0, 0.5F * (aa + bb) - Pack(1), gain_bulk),
                   stretch = stress_of(law, 1, 0.5F * (aa - bb), gain_stiffness),
                   shear = stress_of(law, 2, dot(a, b), gain_stiffness);
        const Vector3<Real> of_a = (area + stretch) * a + shear * b, of_b = (area - stretch) * b + shear * a;
        g[0] = shape[0] * of_a + shape[1] * of_b;
        g[1] = shape[2] * of_b;
    }
};

/// A stable neo-Hookean solid (Smith et al., 2018): mu (|F|²/2 - J) + (lambda + mu) (J - 1)²/2. Its shape is the
/// inverse of the rest offsets' Gram matrix, and then that of their determinant.
struct Tetrahedron {
    static constexpr size_t corners = 4, shapes = 7, channels = 0;

    template <class Real, class Law>
    static void gradient(const Pack* shape, const Vector3<Real>* d, Law& law, Vector3<Real>* g) {
        const Vector3<Real> u = shape[0] * d[0] + shape[3] * d[1] + shape[4] * d[2],
                            v = shape[3] * d[0] + shape[1] * d[1] + shape[5] * d[2],
                            w = shape[4] * d[0] + shape[5] * d[1] + shape[2] * d[2], base = cross(d[1], d[2]);
        const Real volume = shape[6] * dot(d[0], base);
        const Real shear = law.modulus(0.5F * (dot(d[0], u) + dot(d[1], v) + dot(d[2], w)) - volume);
        const Real pressure = shape[6] * (law.spring(volume - Pack(1), gain_bulk) - shear);
        g[0] = shear * u + pressure * base;
        g[1] = shear * v + pressure * cross(d[2], d[0]);
        g[2] = shear * w + pressure * cross(d[0], d[1]);
    }
};

/// A hinge of discrete shells (Grinspun et al., 2003): an edge, and then the tips of its two faces. The strain is
/// 4 sin(angle / 4), from the rest angle. Its shape is the cosine and sine of that, and a floor on (2 area)².
struct Hinge {
    static constexpr size_t corners = 4, shapes = 3, channels = 1;

    template <class Real, class Law>
    static void gradient(const Pack* shape, const Vector3<Real>* d, Law& law, Vector3<Real>* g) {
        const Pack tiny(1e-12F);
        const Vector3<Real> left = cross(d[0], d[1]), right = cross(d[2], d[0]);
        const Real squared = dot(d[0], d[0]) + tiny, per_length = inverse_root(squared), length = squared * per_length;
        const Real cosine = dot(left, right), sine = length * dot(left, d[2]);
        const Real scale = inverse_root(cosine * cosine + sine * sine + tiny * tiny);
        // Adding 1 to a cosine halves the angle.
        Real c = scale * (shape[0] * cosine + shape[1] * sine), s = scale * (shape[0] * sine - shape[1] * cosine);
        for (size_t halving = 0; halving < 2; ++halving) {
            c = c + Pack(1);
            const Real per = inverse_root(c * c + s * s + tiny);
            c = per * c;
            s = per * s;
        }
        const Real moment = stress_of<Real>(law, 0, 4.0F * s, gain_stiffness) * c * length;
        const Real per_left = inverse_root(greater(dot(left, left), shape[2])),
                   per_right = inverse_root(greater(dot(right, right), shape[2])), along = -(per_length * per_length);
        g[1] = (moment * per_left * per_left) * left;
        g[2] = (moment * per_right * per_right) * right;
        g[0] = (along * dot(d[1], d[0])) * g[1] + (along * dot(d[2], d[0])) * g[2];
    }
};

/// The bend of a rope at a particle: the sum of the unit vectors to its two neighbours. The strain is its length, which
/// is softened, less the first shape: that at rest. The second is 1 if the rope is held. Its sections then cannot roll,
/// so the branches resist any change of the bend, and handles take the moment. In a free rope they resist only its
/// length.
struct Joint {
    static constexpr size_t corners = 3, shapes = 2, channels = 3;
    static constexpr float softening = 0.15F;

    template <class Real, class Law>
    static void gradient(const Pack* shape, const Vector3<Real>* d, Law& law, Vector3<Real>* g) {
        const Pack tiny(1e-12F), held = shape[1], loose = Pack(1) - held;
        const std::array per{inverse_root(dot(d[0], d[0]) + tiny), inverse_root(dot(d[1], d[1]) + tiny)};
        const std::array unit{per[0] * d[0], per[1] * d[1]};
        const Vector3<Real> bend = unit[0] + unit[1];
        const Real squared = dot(bend, bend) + Pack(softening * softening), per_bend = inverse_root(squared),
                   strain = squared * per_bend - shape[0];
        const Vector3<Real> branches{law.branch(0, held * bend.x + loose * strain), law.branch(1, held * bend.y),
                                     law.branch(2, held * bend.z)};
        const Vector3<Real> moment =
            ((law.spring(strain, gain_stiffness) + loose * branches.x) * per_bend) * bend + Real(held) * branches;
        for (size_t k = 0; k < 2; ++k) g[k] = per[k] * (moment - dot(moment, unit[k]) * unit[k]);
    }
};

}  // namespace mote
