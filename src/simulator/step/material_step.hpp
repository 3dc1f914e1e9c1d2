#pragma once

#include "core/rollout.hpp"
#include "simulator/features/feature_builder.hpp"
#include "simulator/step/constraints.hpp"
#include "simulator/step/step.hpp"

namespace mote {

/// The stages of step.hpp for a material, over one stride. The model and the scene must outlive it.
class MaterialStep final : public Stepper {
public:
    MaterialStep(const Model& model, const Scene& scene, const StepOptions& options);

    void advance(const Forcing& forcing, State& state) override;
    size_t projections() const override { return constraints_.projections(); }

private:
    friend void take_step<>(MaterialStep&);

    void predict();
    bool uses_network() const { return network_ != nullptr; }
    void find_neighbours() { step_.find_neighbours(view_); }
    ConstMatrix run_network() { return network_->run(); }
    void correct(ConstMatrix output);
    void constrain() { constraints_.apply(step_, *state_); }

    SceneGeometry geometry_;
    Basis view_;
    StepGeometry step_;
    std::optional<FeatureBuilder> features_;
    std::unique_ptr<Network> network_;
    MaterialConstraints constraints_;
    const Forcing* forcing_ = nullptr;
    State* state_ = nullptr;
};

/// Sets one particle of `state` to its prediction, corrected by its row of the network's output.
void apply_correction(const StepGeometry& step, size_t particle, const float* output, State& state);

}  // namespace mote
