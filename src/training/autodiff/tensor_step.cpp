#include "training/autodiff/tensor_step.hpp"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>

#include "simulator/features/feature_builder.hpp"
#include "simulator/step/crowding.hpp"
#include "training/autodiff/tensor_springs.hpp"

namespace mote {
namespace {

Tensor rows_of(const Tensor& x, Range range) { return x.narrow(0, extent(range.begin), extent(range.count)); }

TensorState rows_of(const TensorState& state, Range range) {
    return {rows_of(state.position, range), rows_of(state.velocity, range)};
}

bool differentiated(const TensorState& state) {
    return state.position.requires_grad() || state.velocity.requires_grad();
}

/// The plain predictor, less what the scene's own forces add.
TensorState coast(const TensorState& state, const Tensor& kick, double dt) {
    if (!kick.defined()) return {state.position.add(state.velocity, dt), state.velocity};
    return {state.position.add(state.velocity.add(kick, 0.5), dt), state.velocity + kick};
}

/// For each particle, the row of its token.
Tensor token_rows(std::span<const StepGeometry> steps, std::span<const Range> ranges) {
    std::vector<int64_t> row_of(ranges.back().end());
    for (size_t s = 0; s < steps.size(); ++s) {
        for (size_t row = 0; row < steps[s].size(); ++row) {
            row_of[ranges[s].begin + steps[s].particle(row)] = extent(ranges[s].begin + row);
        }
    }
    return to_tensor(row_of);
}

/// A branch that only some scenes have is zero for the others.
NetworkInput joined_inputs(const std::vector<NetworkInput>& parts) {
    if (parts.size() == 1) return parts.front();
    const auto joined = [&](const auto& member) {
        const auto present =
            std::ranges::find_if(parts, [&](const NetworkInput& part) { return member(part).defined(); });
        if (present == parts.end()) return Tensor();
        const Tensor example = member(*present);
        std::vector<Tensor> pieces;
        pieces.reserve(parts.size());
        for (const NetworkInput& part : parts) {
            pieces.push_back(member(part).defined() ? member(part)
                                                    : example.new_zeros({part.frames.size(0), example.size(1)}));
        }
        return at::cat(pieces);
    };
    NetworkInput input{{},
                       joined([](const NetworkInput& part) { return part.position; }),
                       joined([](const NetworkInput& part) { return part.frames; })};
    for (size_t b = 0; b < branch_count; ++b) {
        input.features[b] = joined([&](const NetworkInput& part) { return part.features[b]; });
    }
    return input;
}

}  // namespace

TensorStep::TensorStep(const Network& network, std::span<const SceneStep> scenes, const TensorState& state)
    : perturbations_(scenes.front().perturbations != nullptr ? *scenes.front().perturbations : Perturbations{}),
      training_(at::GradMode::is_enabled() && std::ranges::any_of(network.parameters(), &Tensor::requires_grad)) {
    const TensorState predicted = corrected_ = predict(scenes, state, network.operations());
    if (!training_ && &network.operations() == &fused_operations() && corrects_nothing(network.model())) return;
    const NetworkInput input = gather_input(network, predicted);
    const Tokens tokens = network.tokenize(input.features, input.position, ranges_);
    const Tensor output = network.run_head(network.decode(tokens, network.encode(tokens)));

    const Tensor rows = token_rows(steps_, ranges_);
    const Tensor vectors = output.narrow(1, 0, 6).view({-1, 2, 3}).bmm(input.frames).index_select(0, rows);
    corrected_ = correct(network.model(), predicted, vectors, output.narrow(1, 6, 1).index_select(0, rows));
}

/// Mirrors apply_correction.
TensorState TensorStep::correct(const Model& model, const TensorState& predicted, const Tensor& vectors,
                                const Tensor& grip) const {
    const Scales& scales = model.scales;
    const std::array<float, 3> axes{1, 1, model.domain.dimension == 3 ? 1.0F : 0.0F};
    const auto parts = (vectors * (free_ * to_tensor(axes) * scales.residual).unsqueeze(1)).unbind(1);
    const double dt = steps_.front().geometry().scene().dt, slow = hold_speed * scales.residual;
    const Tensor velocity = predicted.velocity + parts[0], shift = (parts[0] * scales.lag).add(parts[1], scales.drift);
    if (!model.spec.hold) return {predicted.position.add(shift, dt), velocity};

    const Tensor travel = change_.position + shift;
    const Tensor pace = (velocity.square() + travel.square()).sum(1, true) / (2 * slow * slow);
    Tensor hold = free_ * grip.clamp(-1, 1) / (1 + pace.square());
    if (!training_) {  // the dead stop would leave the weights no gradient
        hold = hold.masked_fill((hold > firm_hold) & ((1 - hold).square() * pace < stopping_share * stopping_share), 1);
    }
    return {predicted.position.add(shift - hold * travel, dt), (1 - hold) * velocity};
}

TensorState TensorStep::corrected(size_t scene) const { return rows_of(corrected_, ranges_[scene]); }

TensorState TensorStep::predict(std::span<const SceneStep> scenes, const TensorState& state,
                                const Operations& operations) {
    State all, changes;
    std::vector<float> free;
    steps_.reserve(scenes.size());
    for (const SceneStep& scene : scenes) {
        const Range range = ranges_.emplace_back(Range{all.size(), scene.geometry->scene().size()});
        const State current = to_state(rows_of(state, range));
        StepGeometry& step = steps_.emplace_back(*scene.geometry);
        step.update(current, *scene.forcing, scene.view);
        all.append(step.predicted());
        changes.append(step.change());
        for (size_t i = 0; i < range.count; ++i) free.push_back(scene.geometry->scene().is_prescribed(i) ? 0 : 1);
    }
    free_ = to_tensor(free).unsqueeze(1);
    TensorState predicted = to_tensors(all);
    change_ = to_tensors(changes);
    if (!differentiated(state)) return predicted;

    const double dt = scenes.front().geometry->scene().dt;
    const Tensor kick = perturbations_.acceleration.defined() ? dt * perturbations_.acceleration : Tensor();
    std::vector<Tensor> positions, velocities;
    for (size_t s = 0; s < steps_.size(); ++s) {
        const TensorState own = rows_of(state, ranges_[s]);
        const TensorState next = scenes[s].geometry->springs().empty()
                                     ? coast(own, kick, dt)
                                     : tensor_springs(steps_[s], own, operations, perturbations_);
        positions.push_back(next.position);
        velocities.push_back(next.velocity);
    }
    const Tensor dx = free_ * variation(at::cat(positions)), dv = free_ * variation(at::cat(velocities));
    change_ = {change_.position + (dx - variation(state.position)) / dt,
               change_.velocity + dv - free_ * perturbed(variation(state.velocity), kick)};
    return {predicted.position + dx, predicted.velocity + dv};
}

NetworkInput TensorStep::gather_input(const Network& network, const TensorState& predicted) const {
    if (&network.operations() == &fused_operations() && !differentiated(predicted)) return native_input(steps_);

    std::vector<NetworkInput> parts;
    for (size_t s = 0; s < steps_.size(); ++s) {
        const TensorState own = rows_of(predicted, ranges_[s]);
        parts.push_back(
            tensor_input(steps_[s], own, rows_of(change_.velocity, ranges_[s]), network.operations(), perturbations_));
    }
    return joined_inputs(parts);
}

TensorState TensorStep::projected(size_t& count) const {
    State state;
    for (size_t s = 0; s < steps_.size(); ++s) {
        State own = to_state(corrected(s));
        CrowdingRelief(steps_[s].geometry()).apply(steps_[s].walls(), own);
        state.append(own);
    }
    std::vector<Vec3> pushed(state.size()), stopped(state.size());  // the normals along which each was changed
    std::vector<int64_t> pushers(state.size());
    std::vector<uint32_t> found;
    for (size_t s = 0; s < steps_.size(); ++s) {
        const SceneGeometry& geometry = steps_[s].geometry();
        const Walls& walls = steps_[s].walls();
        for (size_t i = ranges_[s].begin; i < ranges_[s].end(); ++i) {
            if (geometry.scene().is_prescribed(i - ranges_[s].begin)) continue;
            const Vec3 before = state.velocity[i];
            const auto sample =
                walls.project(state.position[i], state.velocity[i], geometry.model().scales.clearance, found);
            if (!sample) continue;
            ++count;
            pushers[i] = *sample;
            pushed[i] = walls.boundary().normal[*sample];
            if (state.velocity[i] != before) stopped[i] = pushed[i];
        }
    }
    const auto follow = [](const std::vector<Vec3>& value, const Tensor& source, const std::vector<Vec3>& normals) {
        if (!source.requires_grad()) return to_tensor(value);
        const Tensor change = variation(source), normal = to_tensor(normals);
        return to_tensor(value) + change - row_dot(change, normal) * normal;
    };
    Tensor position = follow(state.position, corrected_.position, pushed);
    if (perturbations_.boundary.defined()) {
        const Tensor normal = to_tensor(pushed);
        position = position + row_dot(perturbations_.boundary.index_select(0, to_tensor(pushers)), normal) * normal;
    }
    return {position, follow(state.velocity, corrected_.velocity, stopped)};
}

}  // namespace mote
