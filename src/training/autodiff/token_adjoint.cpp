#include "training/autodiff/token_adjoint.hpp"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/autograd.h>

#include "simulator/network/native_engine.hpp"
#include "simulator/step/constraints.hpp"
#include "simulator/step/strides.hpp"
#include "simulator/step/traced_step.hpp"
#include "simulator/tokens/corrector.hpp"
#include "training/autodiff/tensor_engine.hpp"

namespace mote {
namespace {

class TokenAdjoint final : public Adjoint {
public:
    TokenAdjoint(const Model& model, const Scene& scene)
        : setting_(model, scene),
          step_(setting_),
          corrector_(step_, false),
          network_(model, corrector_),
          constraints_(scene, true),
          weights_(model, fused_operations(), false) {
        at::set_num_threads(1);  // so that the result does not depend on their number
    }

    void step_back(const State& before, const Forcing& forcing, size_t frames, Sensitivity& sensitivity) override {
        std::vector<float> scratch;
        const size_t steps =
            frames > 1
                ? 1
                : setting_.stride_for(setting_.longest_step(before, forcing, setting_.token_size(), scratch)).steps;
        std::vector<State> starts{before};
        for (size_t part = 0; part + 1 < steps; ++part)
            starts.push_back(take(starts.back(), forcing, {frames, steps}, part));
        std::ranges::fill(sensitivity.acceleration, Vec3{});
        for (size_t part = steps; part-- > 0;) {
            take(starts[part], forcing, {frames, steps}, part);
            constraints_backward(sensitivity);
            backpropagate_step(step_, [&](const FeatureRows& rows) { return run_network(rows); }, sensitivity);
        }
    }

private:
    State take(State state, const Forcing& forcing, Stride stride, size_t part) {
        if (stride.steps > 1)
            split_forcing(forcing, state, static_cast<float>(setting_.scene().dt), part, stride.steps, part_);
        step_.predict(state, stride.steps > 1 ? part_ : forcing, stride);
        step_.find_tokens(canonical_view(setting_.scene()), setting_.token_size());
        corrector_.pool();
        corrector_.correct(network_.run(), state);
        constraints_.apply_pooled(step_, state, true, &pushes_);
        return state;
    }

    void constraints_backward(Sensitivity& sensitivity) const {
        State& grad = sensitivity.state;
        for (size_t i = 0; i < grad.size(); ++i) {
            grad.velocity[i] = constraints_.conservation().damping()[step_.bodies().index(i)] * grad.velocity[i];
            sweep_backward(pushes_[i], grad.position[i], grad.velocity[i], sensitivity.boundary);
        }
    }

    NetworkPass run_network(const FeatureRows& rows) const {
        std::vector<Vec3> places(corrector_.size());
        for (size_t token = 0; token < places.size(); ++token) places[token] = corrector_.position(token);
        NetworkInput input{{}, to_tensor(places), {{0, places.size()}}};
        std::vector<Tensor> leaves;
        for (size_t b = 0; b < branch_count; ++b) {
            if (rows[b].data != nullptr) leaves.push_back(input.features[b] = to_tensor(rows[b]).requires_grad_());
        }
        const Tensor output = mote::run_network(weights_, std::move(input));
        const auto values_of = [](const Tensor& tensor) {
            const Tensor packed = on_host(tensor);
            return std::vector<float>(packed.data_ptr<float>(), packed.data_ptr<float>() + packed.numel());
        };
        return {values_of(output), [=](std::span<const float> grad) {
                    std::vector<Tensor> all =
                        torch::autograd::grad({output}, leaves, {to_tensor(grad).view_as(output)});
                    for (Tensor& part : all) part = part.flatten();
                    return values_of(at::cat(all));
                }};
    }

    TokenScene setting_;
    TokenGeometry step_;
    TokenCorrector corrector_;
    NativeEngine network_;
    MaterialConstraints constraints_;
    TensorModel weights_;
    Forcing part_;
    WallPushes pushes_;
};

}  // namespace

std::unique_ptr<Adjoint> make_token_adjoint(const Model& model, const Scene& scene) {
    return std::make_unique<TokenAdjoint>(model, scene);
}

}  // namespace mote
