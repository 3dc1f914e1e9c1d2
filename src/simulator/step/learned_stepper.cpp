#include "simulator/step/learned_stepper.hpp"

#include "core/parallel.hpp"
#include "simulator/network/native_network.hpp"
#include "simulator/step/crowding.hpp"
#include "simulator/step/projection.hpp"
#include "simulator/step/strides.hpp"

namespace mote {
namespace {

class LearnedStepper final : public Stepper {
public:
    LearnedStepper(const Model& model, const Scene& scene, bool project)
        : geometry_(model, scene),
          view_(canonical_view(scene)),
          step_(geometry_),
          network_(geometry_),
          relief_(geometry_),
          projection_(scene, model.scales.clearance),
          project_(project),
          idle_(corrects_nothing(model)) {}

    void advance(const Forcing& forcing, State& state) override {
        if (idle_) {
            step_.predict(state, forcing);
            state = step_.predicted();
        } else {
            step_.update(state, forcing, view_);
            network_.tokenize(step_);
            network_.encode();
            network_.decode();
            network_.run_head();
            correct(state);
        }
        if (!project_) return;
        relief_.apply(step_.walls(), state);
        projection_.apply(step_.walls(), forcing.boundary.empty(), state);
    }

    size_t projections() const override { return projection_.count(); }

private:
    static constexpr size_t tile = 128;

    void correct(State& state) {
        parallel_tiles(state.size(), tile, [&](size_t begin, size_t count, size_t) {
            for (size_t row = begin; row < begin + count; ++row) {
                apply_correction(step_, step_.particle(row), network_.output()[row], state);
            }
        });
    }

    SceneGeometry geometry_;
    Basis view_;
    StepGeometry step_;
    NativeNetwork network_;
    CrowdingRelief relief_;
    WallProjection projection_;
    bool project_, idle_;
};

}  // namespace

std::unique_ptr<Stepper> make_learned_stepper(const Model& model, const Scene& scene, bool project) {
    return frame_by_frame(std::make_unique<LearnedStepper>(model, scene, project), model, scene, project);
}

AtomNetwork make_native_atom_network(const Model& model) {
    return [network = std::make_shared<NativeNetwork>(model)](ConstMatrix features, Matrix output) {
        network->tokenize_atoms(features);
        network->encode();
        network->decode();
        network->run_head();
        for (size_t row = 0; row < output.rows; ++row) std::copy_n(network->output()[row], output_width, output[row]);
    };
}

}  // namespace mote
