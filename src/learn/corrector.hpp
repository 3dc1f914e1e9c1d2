#pragma once

#include "learn/tensor_features.hpp"

namespace mote {

/// One scene's part in a step.
struct SceneStep {
    const SceneGeometry* geometry;
    const Forcing* forcing;
    Basis view;
};

/// One differentiable step of one or more scenes, whose particles lie one scene after another in `state`.
class TensorStep {
public:
    /// Predicts and corrects.
    TensorStep(const Network& network, std::span<const SceneStep> scenes, const TensorState& state);

    const TensorState& corrected() const { return corrected_; }

    /// The corrected state with particles put back out of walls. Adds their number to `count`.
    TensorState projected(size_t& count) const;

    /// [N,1]: 1 for a free particle, 0 for a prescribed one.
    const Tensor& free() const { return free_; }

private:
    TensorState predict(std::span<const SceneStep> scenes, const TensorState& state);
    NetworkInput gather_input(const Network& network, const TensorState& predicted) const;

    std::vector<StepGeometry> steps_;
    std::vector<Range> ranges_;
    Tensor free_;
    TensorState corrected_;
};

}  // namespace mote
