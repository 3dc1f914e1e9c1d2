#pragma once

#include <Eigen/Core>

#include "core/vec.hpp"

namespace mote {

/// One SIMD register: a vector with a spare fourth lane, or one number for each of four neighbours.
using Lanes = Eigen::Array4f;

inline Lanes to_lanes(Vec3 v) { return {v.x, v.y, v.z, 0}; }
inline Vec3 to_vec(const Lanes& v) { return {v.x(), v.y(), v.z()}; }

/// The cubic spline (Monaghan, 1992) times a particle's volume. It reaches two spacings, and is scaled so that on a
/// full lattice it sums to 1 and gives the exact gradient of a linear field.
class SphKernel {
public:
    SphKernel(int dimension, float spacing) : per_spacing_(1 / spacing) {
        float sum = 0, moment = 0;
        for (int node = 0; node < (dimension == 3 ? 27 : 9); ++node) {
            const int x = node % 3 - 1, y = node / 3 % 3 - 1, z = (node / 9 + 1) % 3 - 1;
            const Values at = (*this)(Lanes::Constant(static_cast<float>(x * x + y * y + z * z) * spacing * spacing));
            sum += at.weight[0];
            moment += at.slope[0] * static_cast<float>(x * x) * spacing * spacing;
        }
        weight_scale_ = 1 / sum;
        slope_scale_ = 1 / moment;
    }

    struct Values {
        Lanes weight;  ///< V W
        Lanes slope;   ///< -V W' / r: times the offset to a neighbour, the gradient of its weight
    };

    Values operator()(const Lanes& squared_distance) const {
        const Lanes q = (per_spacing_ * squared_distance.sqrt()).max(1e-3F);
        const Lanes outer = (2 - q).max(0.0F), inner = (1 - q).max(0.0F);
        return {weight_scale_ * (outer.cube() - 4 * inner.cube()),
                slope_scale_ * (outer.square() - 4 * inner.square()) / q};
    }

private:
    float per_spacing_, weight_scale_ = 1, slope_scale_ = 1;
};

}  // namespace mote
