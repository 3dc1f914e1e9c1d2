#pragma once

#include "core/rollout.hpp"
#include "simulator/features/geometry.hpp"

namespace mote {

/// A model's predictor without its network. The model and the scene must outlive it.
class SpringStepper final : public Stepper {
public:
    SpringStepper(const Model& model, const Scene& scene) : geometry_(model, scene), step_(geometry_) {}

    void advance(const Forcing& forcing, State& state) override {
        step_.predict(state, forcing);
        state = step_.predicted();
    }

private:
    SceneGeometry geometry_;
    StepGeometry step_;
};

}  // namespace mote
