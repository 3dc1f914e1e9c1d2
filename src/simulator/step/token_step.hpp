#pragma once

#include "simulator/step/constraints.hpp"
#include "simulator/step/sleep.hpp"
#include "simulator/step/step.hpp"
#include "simulator/step/stride_stepper.hpp"
#include "simulator/tokens/corrector.hpp"

namespace mote {

/// The stages of step.hpp for a loose material on pooled tokens. The model and the scene must outlive it.
class TokenStep final : public StrideStepper {
public:
    TokenStep(const Model& model, const Scene& scene, const StepOptions& options);

    size_t plan(const State& state, const Forcing& first) override;
    void advance(const Forcing& forcing, State& state) override;
    const SweptWalls& walls() const override { return setting_.walls(); }
    size_t projections() const override { return constraints_.projections(); }

private:
    friend void take_step<>(TokenStep&);

    void predict();
    bool uses_network() const { return network_ != nullptr; }
    void find_neighbours() { corrector_.pool(); }
    ConstMatrix run_network() { return network_->run(); }
    void correct(ConstMatrix output) { corrector_.correct(output, *state_); }
    void constrain();

    TokenScene setting_;
    Basis view_;
    TokenGeometry step_;
    TokenCorrector corrector_;
    std::unique_ptr<Network> network_;
    MaterialConstraints constraints_;
    Sleep sleep_;
    Stride stride_;
    std::vector<float> speeds_;
    Forcing part_;
    const Forcing* forcing_ = nullptr;
    State* state_ = nullptr;
};

}  // namespace mote
