#pragma once

#include "simulator/features/feature_builder.hpp"
#include "simulator/step/constraints.hpp"
#include "simulator/step/pair_impulses.hpp"
#include "simulator/step/step.hpp"
#include "simulator/step/stride_stepper.hpp"

namespace mote {

/// The stages of step.hpp for a material, over one stride. The model and the scene must outlive it.
class MaterialStep final : public StrideStepper {
public:
    MaterialStep(const Model& model, const Scene& scene, const StepOptions& options);

    void advance(const Forcing& forcing, State& state) override;
    size_t plan(const State& /*state*/, const Forcing& /*first*/) override { return geometry_.model().spec.stride; }
    const SweptWalls& walls() const override { return geometry_.swept_walls(); }
    size_t projections() const override { return constraints_.projections(); }

private:
    friend void take_step<>(MaterialStep&);

    void predict();
    bool uses_network() const { return network_ != nullptr; }
    void find_neighbours() { step_.find_neighbours(view_); }
    ConstMatrix run_network() { return network_->run(); }
    void correct(ConstMatrix output);
    void constrain();

    SceneGeometry geometry_;
    Basis view_;
    StepGeometry step_;
    std::optional<FeatureBuilder> features_;
    std::unique_ptr<Network> network_;
    PairImpulses pairs_;
    std::vector<Vec3> between_;  ///< each particle's change of velocity by them
    MaterialConstraints constraints_;
    const Forcing* forcing_ = nullptr;
    State* state_ = nullptr;
};

}  // namespace mote
