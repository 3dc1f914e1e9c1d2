#pragma once

#include <utility>

#include "simulator/features/hold.hpp"
#include "simulator/model/model.hpp"

// What the outputs of model/columns.hpp do to a particle, for both engines.
namespace mote {

/// The few particles beside a wall carry all the others, so their impulses are larger than a residual.
inline constexpr float wall_gain = 2;

template <class Math>
struct PredictedParticle {
    Math::Vector position, velocity;
    Math::Vector mean_velocity;  ///< its displacement in this step, over dt
    Math::Vector reference;      ///< the velocity at which it is at rest
    Math::Scalar free;           ///< 0 for a prescribed particle, and otherwise 1
    Math::Scalar wall_reach;     ///< from 0, where no wall can reach it, to 1
};

/// Returns the position and the velocity. `outputs.vector` gives an output along the scene's axes and in its units,
/// `between` and `traction` the parts of a PairResult, and each gives zero for a prescribed particle. An output that
/// the model lacks is zero. Training turns off `snap_to_rest`, which would leave the weights no gradient.
template <class Math, class Outputs>
auto correct_particle(const Model& model, const PredictedParticle<Math>& predicted, const Outputs& outputs,
                      bool snap_to_rest) {
    using Scalar = Math::Scalar;
    using Vector = Math::Vector;
    const Scales& scales = model.scales;
    const auto dt = static_cast<float>(model.step());
    const auto change = [&](Output own, size_t half) -> Vector {
        if (!model.spec.pair_impulses) return outputs.vector(own);
        return outputs.between(half) +
               predicted.wall_reach * (outputs.traction(half) + wall_gain * outputs.vector(own));
    };
    const Vector dv = change(Output::velocity, 0);
    const Vector shift = scales.lag * dv + scales.drift * change(Output::position, 1);  // over dt
    if (!model.spec.hold) return std::pair(predicted.position + dt * shift, predicted.velocity + dv);

    const Vector velocity = predicted.velocity + dv - predicted.reference;
    const Vector mean_velocity = predicted.mean_velocity + shift - predicted.reference;
    const float slow = hold_speed * scales.residual;
    const Scalar squared_speed =
        (Math::dot(velocity, velocity) + Math::dot(mean_velocity, mean_velocity)) / (2 * slow * slow);
    Scalar hold =
        predicted.free * Math::clamp(outputs.scalar(Output::hold), -1, 1) / (1 + squared_speed * squared_speed);
    if (snap_to_rest) {
        const Scalar remaining = (1 - hold) * (1 - hold) * squared_speed;
        hold = Math::replace(hold, hold > firm_hold, remaining < stopping_fraction * stopping_fraction, 1);
    }
    return std::pair(predicted.position + dt * (shift - hold * mean_velocity),
                     predicted.reference + (1 - hold) * velocity);
}

/// Whether the head outputs zero for every input, as when training could not improve on the springs.
inline bool corrects_nothing(const Model& model) {
    const auto zero = [&](size_t parameter) {
        return std::ranges::all_of(model.weights[parameter], [](float weight) { return weight == 0; });
    };
    const LinearLayer& last = model.table.head_out;
    return zero(last.weight) && (!last.bias || zero(*last.bias));
}

}  // namespace mote
