#pragma once

#include "simulator/step/mesh_motion.hpp"
#include "simulator/step/step.hpp"
#include "simulator/step/stride_stepper.hpp"

namespace mote {

/// The stages of step.hpp for bodies with a topology, over one frame. The network's correction is to their material,
/// so the substeps come after it. The model and the scene must outlive it.
class MeshStep final : public StrideStepper {
public:
    MeshStep(const Model& model, const Scene& scene, const StepOptions& options);
    MeshStep(std::shared_ptr<const MeshScene> setting, const StepOptions& options);

    size_t plan(const State& /*state*/, const Forcing& /*first*/) override { return 1; }
    void advance(const Forcing& forcing, State& state) override;
    const SweptWalls& walls() const override { return setting_->swept_walls(); }
    size_t projections() const override { return step_.projections(); }

private:
    friend void take_step<>(MeshStep&);

    void predict();
    bool uses_network() const { return network_ != nullptr; }
    static void find_neighbours() {}
    ConstMatrix run_network() { return network_->run(); }
    void correct(ConstMatrix output) { step_.integrate(output, *state_); }
    void constrain();

    std::shared_ptr<const MeshScene> setting_;
    MeshMotion step_;
    std::unique_ptr<Network> network_;
    bool project_;
    float duration_ = 0;
    Forcing part_;
    const Forcing* forcing_ = nullptr;
    State* state_ = nullptr;
};

}  // namespace mote
