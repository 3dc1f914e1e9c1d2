#include "training/autodiff/mesh_unrolling.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/empty_like.h>
#include <torch/csrc/autograd/autograd.h>

#include "simulator/features/geometry.hpp"
#include "simulator/step/correction.hpp"
#include "simulator/step/strides.hpp"

namespace mote {
namespace {

class MeshAdjoint final : public Adjoint {
public:
    MeshAdjoint(const Model& model, const Scene& scene)
        : setting_(model, scene, !corrects_nothing(model)), weights_(model, fused_operations(), false) {
        at::set_num_threads(1);  // so that the result does not depend on their number
    }

    void step_back(const State& before, const Forcing& forcing, size_t /*frames*/, Sensitivity& sensitivity) override {
        MeshUnrolling::Run run{&setting_, canonical_view(setting_.scene()), before, std::move(sensitivity)};
        const size_t parts = setting_.steps_in(forcing);
        steps_.clear();
        for (size_t part = 0; part < parts; ++part) steps_.forward(weights_, {{{&run, &forcing, part, parts}}});
        std::ranges::fill(run.sensitivity.acceleration, Vec3{});
        std::vector<Tensor> none;
        for (size_t part = 0; part < parts; ++part)
            add_attributes(steps_.backward(weights_, none).gradient(), run.sensitivity);
        sensitivity = std::move(run.sensitivity);
    }

private:
    static constexpr float difference = 0.003F;  // of a normalised attribute

    MeshMaterial::Values material_with(size_t attribute, float change) const {
        const ConstMatrix own = setting_.attributes();
        std::vector<float> values(own.data, own.data + own.rows * own.cols);
        for (size_t i = 0; i < own.rows; ++i) values[i * own.cols + attribute] += change;
        return MeshMaterial(setting_.scene(), setting_.mesh(), setting_.model().scales.springs,
                            {values.data(), own.rows, own.cols}, setting_.unit_time())
            .values;
    }

    void add_attributes(const MeshIntegrator::Gradient& gradient, Sensitivity& sensitivity) {
        for (size_t k = 0; k < sensitivity.attributes.size(); ++k) {
            if (k == materials_.size())
                materials_.push_back({material_with(k, -difference), material_with(k, difference)});
            sensitivity.attributes[k] +=
                gradient.material.change(materials_[k][0], materials_[k][1]) / (2 * difference);
        }
        for (size_t k = 0; k < sensitivity.boundary_attributes.size(); ++k) {
            const auto with = [&](float change) {
                return setting_.wall_friction_with(setting_.model().scales.springs, k, change);
            };
            const std::vector<float> low = with(-difference), high = with(difference);
            for (size_t n = 0; n < low.size(); ++n)
                sensitivity.boundary_attributes[k] +=
                    gradient.walls.sample_friction[n] * (high[n] - low[n]) / (2 * difference);
        }
    }

    MeshScene setting_;
    TensorModel weights_;
    MeshUnrolling steps_;
    std::vector<std::array<MeshMaterial::Values, 2>> materials_;  ///< with each attribute lowered and raised
};

}  // namespace

void MeshUnrolling::clear() {
    for (Step& step : steps_) step.features = step.outputs = Tensor();
    taken_ = 0;
}

void MeshUnrolling::forward(const TensorModel& weights, std::span<const Request> requests) {
    if (taken_ == steps_.size()) steps_.emplace_back();
    Step& step = steps_[taken_++];
    step.count = requests.size();
    std::vector<TokenInput*> inputs;
    for (const auto& [run, frame, index, parts, frames] : requests) {
        if (inputs.size() == step.parts.size()) step.parts.emplace_back(*run->setting);
        Part& part = step.parts[inputs.size()];
        const auto dt = static_cast<float>(run->setting->scene().dt * static_cast<double>(frames));
        part.run = run;
        part.motion.set_scene(*run->setting);
        split_forcing(*frame, run->state, dt, index, parts, part.forcing);
        if (parts == 1) part.forcing.prescribed = frame->prescribed;  // to the last bit
        part.motion.begin(run->state, part.forcing, dt / static_cast<float>(parts), run->view);
        inputs.push_back(&part.motion.tokens());
    }
    Tensor outputs;
    if (inputs.front()->size() > 0) {
        NetworkInput input = read_input(weights.model, inputs);
        step.rows = input.scenes;
        step.features =
            input.features[own_branch].requires_grad_(std::ranges::none_of(weights.parameters, &Tensor::requires_grad));
        outputs = on_host(step.outputs = run_network(weights, std::move(input)));
    }
    for (size_t k = 0; k < step.count; ++k) {
        Part& part = step.parts[k];
        part.motion.integrate(
            outputs.defined() ? as_matrix(outputs).row_range(step.rows[k].begin, step.rows[k].count) : Matrix(),
            part.run->state);
        part.motion.constrain(part.run->state, true);
    }
}

const MeshMotion& MeshUnrolling::backward(const TensorModel& weights, std::vector<Tensor>& gradients) {
    Step& step = steps_[--taken_];
    Tape tape;
    const bool corrected = step.outputs.defined();
    const Tensor grad_outputs =
        corrected ? empty_matrix(step.rows.back().end(), weights.model.outputs.width()) : Tensor();
    const auto rows_of = [&](const Tensor& all, size_t k) {
        return corrected ? as_matrix(all).row_range(step.rows[k].begin, step.rows[k].count) : Matrix();
    };
    for (size_t k = 0; k < step.count; ++k)
        step.parts[k].motion.backward(tape, step.parts[k].run->sensitivity, rows_of(grad_outputs, k));
    if (!corrected) return step.parts.front().motion;

    std::vector<Tensor> leaves;
    std::ranges::copy_if(weights.parameters, std::back_inserter(leaves), &Tensor::requires_grad);
    const bool trains = !leaves.empty();
    if (!trains) leaves.push_back(step.features);
    const std::vector<Tensor> found = torch::autograd::grad({step.outputs}, leaves, {OnDevice::put(grad_outputs)});
    gradients.resize(trains ? leaves.size() : 0);
    for (size_t k = 0; k < gradients.size(); ++k)
        gradients[k] = gradients[k].defined() ? gradients[k].add_(found[k]) : found[k].clone();
    if (trains) return step.parts.front().motion;
    const Tensor grad_features = on_host(found.back());
    for (size_t k = 0; k < step.count; ++k)
        step.parts[k].motion.pool_backward(tape, rows_of(grad_features, k), step.parts[k].run->sensitivity);
    return step.parts.front().motion;
}

std::unique_ptr<Adjoint> make_mesh_adjoint(const Model& model, const Scene& scene) {
    return std::make_unique<MeshAdjoint>(model, scene);
}

}  // namespace mote
