#pragma once

#include "kernels/packs.hpp"

namespace mote {

/// An inelastic impact with Coulomb friction, as a change of the relative velocity.
struct Impact {
    Quad normal, relative;
    float push;  ///< the gain of normal speed
    float friction;

    Quad change() const {
        const Quad slip = relative - dot(relative, normal) * normal;
        const float squared = dot(slip, slip), most = friction * push;
        return push * normal - (squared > most * most ? most / std::sqrt(squared) : 1.0F) * slip;
    }

    /// The push is the speed that the gap asks for, less the normal part of `relative`.
    struct Gradient {
        Quad normal, relative;
        float speed, friction;
    };

    Gradient backward(Quad grad_change) const {
        const float along = dot(relative, normal);
        const Quad slip = relative - along * normal;
        float grad_push = dot(grad_change, normal), grad_friction = 0;
        Quad grad_slip = -grad_change;
        if (const float length = std::sqrt(dot(slip, slip)); length > friction * push) {
            const float forward = dot(grad_change, slip) / length;
            grad_push -= friction * forward;
            grad_friction = -push * forward;
            grad_slip = (friction * push / length) * ((forward / length) * slip - grad_change);
        }
        const float across = dot(grad_slip, normal) + grad_push;
        return {push * grad_change - along * grad_slip - across * relative, grad_slip - across * normal, grad_push,
                grad_friction};
    }
};

/// The least normal speed over a substep, as a function of the gap. An open gap may just close. An overlap is undone
/// slowly, so that it throws nothing, but faster beyond the depth `deep`.
struct GapSpeed {
    GapSpeed() = default;

    /// `unit` is the time to fall through a spacing, up to a factor. Lengths are in spacings.
    GapSpeed(float substep, float unit)
        : per_substep(1 / substep), recovery(std::min(1 / unit, per_substep)), fastest(0.5F / unit) {}

    float operator()(float gap, float deep = INFINITY) const {
        if (gap >= 0) return -gap * per_substep;
        return std::min(-gap * recovery + std::max(-gap - deep, 0.0F) * urgency * per_substep, fastest);
    }

    float slope(float gap, float deep = INFINITY) const {
        if (gap >= 0) return -per_substep;
        return (*this)(gap, deep) < fastest ? -recovery - (-gap > deep ? urgency * per_substep : 0) : 0;
    }

    static constexpr float urgency = 0.3F;
    float per_substep = 1, recovery = 1, fastest = 1;
};

}  // namespace mote
