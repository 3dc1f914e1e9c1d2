#include "training/autodiff/torch_stepper.hpp"

#include <ATen/Parallel.h>

#include "core/parallel.hpp"
#include "simulator/step/strides.hpp"
#include "training/autodiff/tensor_step.hpp"

namespace mote {
namespace {

Network plain_network(const Model& model, Compute compute) {
    const OnDevice device(compute.device);
    at::set_num_threads(static_cast<int>(thread_count()));
    compute.plain = true;
    return {model, operations_for(compute), false};
}

class TorchStepper final : public Stepper {
public:
    TorchStepper(const Model& model, const Scene& scene, bool project, const Compute& compute)
        : geometry_(model, scene),
          network_(plain_network(model, compute)),
          device_(compute.device),
          project_(project) {}

    void advance(const Forcing& forcing, State& state) override {
        const c10::InferenceMode no_gradients;
        const OnDevice device(device_);
        const SceneStep scene{&geometry_, &forcing, canonical_view(geometry_.scene())};
        const TensorStep step(network_, {&scene, 1}, to_tensors(state));
        state = to_state(project_ ? step.projected(projections_) : step.corrected());
    }

    size_t projections() const override { return projections_; }

private:
    SceneGeometry geometry_;
    Network network_;
    std::string device_;
    bool project_;
    size_t projections_ = 0;
};

}  // namespace

std::unique_ptr<Stepper> make_torch_stepper(const Model& model, const Scene& scene, bool project,
                                            const Compute& compute) {
    return frame_by_frame(std::make_unique<TorchStepper>(model, scene, project, compute), model, scene, project);
}

AtomNetwork make_torch_atom_network(const Model& model, const Compute& compute) {
    return [network = plain_network(model, compute), name = compute.device](ConstMatrix features, Matrix output) {
        const c10::InferenceMode no_gradients;
        const OnDevice device(name);
        const Tensor result = on_host(network.run_atoms(to_tensor(features)));
        std::copy_n(result.data_ptr<float>(), result.numel(), output.data);
    };
}

}  // namespace mote
