#include "training/autodiff/torch_backend.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/autograd.h>

#include "training/autodiff/mesh_unrolling.hpp"
#include "training/autodiff/tensor_step.hpp"
#include "training/autodiff/token_adjoint.hpp"

namespace mote {
namespace {

/// The springs with one normalised attribute changed everywhere.
SpringNet net_with(const SceneGeometry& geometry, size_t attribute, float change) {
    const ConstMatrix own = geometry.attributes();
    std::vector<float> values(own.data, own.data + own.rows * own.cols);
    for (size_t i = 0; i < own.rows; ++i) values[i * own.cols + attribute] += change;
    return geometry.springs_with({values.data(), own.rows, own.cols});
}

Tensor zero_leaf(size_t rows, at::IntArrayRef shape) {
    return rows == 0 ? Tensor() : at::zeros(shape, at::kFloat).requires_grad_();
}

void accumulate(const Tensor& gradient, std::vector<double>& sums) {
    for (size_t k = 0; gradient.defined() && k < sums.size(); ++k) sums[k] += gradient[extent(k)].item<double>();
}

void accumulate(const Tensor& gradient, std::vector<Vec3>& sums) {
    if (gradient.defined()) std::ranges::transform(to_vectors(gradient), sums, sums.begin(), std::plus());
}

class TorchAdjoint final : public Adjoint {
public:
    TorchAdjoint(const Model& model, const Scene& scene)
        : geometry_(model, scene), weights_(model, fused_operations(), false) {
        at::set_num_threads(1);  // so that the result does not depend on their number
    }

    void step_back(const State& before, const Forcing& forcing, size_t /*frames*/, Sensitivity& sensitivity) override {
        const Perturbations perturbations = perturbations_for(sensitivity);
        const TensorState state{to_tensor(before.position).requires_grad_(),
                                to_tensor(before.velocity).requires_grad_()};
        const SceneStep scene{&geometry_, &forcing, canonical_view(geometry_.scene()), &perturbations};
        const TensorState after = TensorStep(weights_, {&scene, 1}, state).constrained();

        const std::array wanted{state.position,         state.velocity,           perturbations.acceleration,
                                perturbations.boundary, perturbations.attributes, perturbations.boundary_attributes};
        std::vector<Tensor> leaves;
        std::ranges::copy_if(wanted, std::back_inserter(leaves), &Tensor::defined);
        const TensorState seed = to_tensors(sensitivity.state);
        const auto gradients = torch::autograd::grad({after.position, after.velocity}, leaves,
                                                     {seed.position, seed.velocity}, false, false, true);
        auto next = gradients.begin();
        const auto take = [&](auto& sums) {
            if (!sums.empty()) accumulate(*next++, sums);
        };
        sensitivity.state.position = to_vectors(*next++);
        sensitivity.state.velocity = to_vectors(*next++);
        std::ranges::fill(sensitivity.acceleration, Vec3{});
        take(sensitivity.acceleration);
        take(sensitivity.boundary);
        take(sensitivity.attributes);
        take(sensitivity.boundary_attributes);
    }

private:
    Perturbations perturbations_for(const Sensitivity& wanted) {
        while (geometry_.has_springs() && nets_.size() < wanted.attributes.size()) {
            nets_.push_back({net_with(geometry_, nets_.size(), -Perturbations::attribute_step),
                             net_with(geometry_, nets_.size(), Perturbations::attribute_step)});
        }
        const auto vectors = [](size_t count) { return zero_leaf(count, {extent(count), 3}); };
        const auto numbers = [](size_t count) { return zero_leaf(count, {extent(count)}); };
        return {vectors(wanted.acceleration.size()), vectors(wanted.boundary.size()), numbers(wanted.attributes.size()),
                numbers(wanted.boundary_attributes.size()), nets_};
    }

    SceneGeometry geometry_;
    TensorModel weights_;
    std::vector<std::array<SpringNet, 2>> nets_;
};

}  // namespace

std::unique_ptr<Adjoint> make_torch_adjoint(const Model& model, const Scene& scene) {
    if (model.spec.kind == ModelKind::mesh) return make_mesh_adjoint(model, scene);
    if (model.spec.pooled()) return make_token_adjoint(model, scene);
    return std::make_unique<TorchAdjoint>(model, scene);
}

}  // namespace mote
