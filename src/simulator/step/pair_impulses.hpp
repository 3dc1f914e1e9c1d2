#pragma once

#include <vector>

#include "simulator/features/geometry.hpp"

// From the network's stress, push and viscosity to equal and opposite impulses; kernels/exchange.hpp has the formula.
namespace mote {

/// The outputs that correct the velocity, and those that correct the position.
struct PairOutputs {
    Output stress, push, viscosity;
};
inline constexpr std::array<PairOutputs, 2> pair_outputs{
    {{Output::stress, Output::push, Output::viscosity},
     {Output::position_stress, Output::position_push, Output::position_viscosity}}};

/// The row and column of each of a symmetric tensor's outputs.
inline constexpr std::array<std::array<size_t, 2>, 6> tensor_components{
    {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}}};

/// Only differences between neighbours act, so these keep the outputs of order one: a stress of 1 carries a column a
/// few particles high against a change of velocity of one residual.
inline constexpr float stress_gain = 16, push_gain = 4;

/// What a particle gets, over its mass, for its velocity and for its position.
struct PairResult {
    Twin between;   ///< from its neighbours
    Twin traction;  ///< from a wall that bore its own stress where it has no neighbours
};

/// The map is linear in the outputs. Allocates only the first time.
class PairImpulses {
public:
    /// `outputs` are in the order of the step's rows, and the result is in that of its particles.
    std::span<const PairResult> exchange(const StepGeometry& step, ConstMatrix outputs);

    /// Its transpose. Of `grad_outputs` it sets only the columns that `exchange` reads.
    void backward(const StepGeometry& step, std::span<const PairResult> grad_result, Matrix grad_outputs);

private:
    void prepare(const StepGeometry& step);

    std::vector<PairPoint> points_;
    std::vector<PairTerms> terms_;
    std::vector<PairResult> result_;
};

}  // namespace mote
