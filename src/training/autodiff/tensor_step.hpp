#pragma once

#include "training/autodiff/tensor_features.hpp"

namespace mote {

/// One scene's part in a step.
struct SceneStep {
    const SceneGeometry* geometry;
    const Forcing* forcing;
    Basis view;
    const Perturbations* perturbations = nullptr;  ///< only for a scene that steps alone
};

/// One differentiable step of one or more scenes, whose particles lie one scene after another in `state`.
class TensorStep {
public:
    /// Predicts and corrects.
    TensorStep(const Network& network, std::span<const SceneStep> scenes, const TensorState& state);

    const TensorState& corrected() const { return corrected_; }

    /// A scene's geometry, and its rows of the corrected state.
    const StepGeometry& geometry(size_t scene) const { return steps_[scene]; }
    TensorState corrected(size_t scene) const;

    /// The corrected state with crowding relieved and particles put back out of walls. Adds their number to `count`.
    /// The gradient is exact for walls, and passes through the relief as if it had not acted.
    TensorState projected(size_t& count) const;

    /// [N,1]: 1 for a free particle, 0 for a prescribed one.
    const Tensor& free() const { return free_; }

private:
    TensorState predict(std::span<const SceneStep> scenes, const TensorState& state, const Operations& operations);
    NetworkInput gather_input(const Network& network, const TensorState& predicted) const;

    TensorState correct(const Model& model, const TensorState& predicted, const Tensor& vectors,
                        const Tensor& grip) const;

    std::vector<StepGeometry> steps_;
    std::vector<Range> ranges_;
    Perturbations perturbations_;
    bool training_;
    Tensor free_;
    TensorState change_, corrected_;
};

}  // namespace mote
