#include "simulator/step/pair_impulses.hpp"

#include "core/parallel.hpp"

namespace mote {
namespace {

constexpr size_t pair_tile = 128;

/// The columns of a symmetric tensor in a frame, and the same tensor along the scene's axes.
using Tensor3 = std::array<Vec3, 3>;

Tensor3 transposed(const Tensor3& t) {
    return {{{t[0].x, t[1].x, t[2].x}, {t[0].y, t[1].y, t[2].y}, {t[0].z, t[1].z, t[2].z}}};
}

/// R T Rᵀ, where `rotate` applies R.
template <class Rotate>
Tensor3 rotated_tensor(Tensor3 tensor, const Rotate& rotate) {
    for (int side = 0; side < 2; ++side) tensor = transposed({rotate(tensor[0]), rotate(tensor[1]), rotate(tensor[2])});
    return tensor;
}

PairTerms read_terms(const Model& model, const float* row, const Basis& frame) {
    PairTerms terms{};
    for (size_t half = 0; half < 2; ++half) {
        const auto [stress, push, viscosity] = pair_outputs[half];
        const float *s = row + model.outputs[stress].begin, *a = row + model.outputs[push].begin;
        Tensor3 local;
        for (size_t k = 0; k < tensor_components.size(); ++k) {
            const auto [i, j] = tensor_components[k];
            local[i][j] = local[j][i] = stress_gain * scale_of(stress, model.scales) * s[k];
        }
        const Tensor3 world = rotated_tensor(local, [&](Vec3 v) { return frame.to_world(v); });
        for (size_t axis = 0; axis < 3; ++axis) terms.stress[axis].set_half(half, world[axis]);
        terms.push.set_half(half, push_gain * scale_of(push, model.scales) * frame.to_world({a[0], a[1], a[2]}));
        const float m = row[model.outputs[viscosity].begin];
        terms.viscosity.set_half(half, {m, m, m});
    }
    return terms;
}

void read_terms_backward(const Model& model, const PairTerms& grad, const Basis& frame, float* grad_row) {
    for (size_t half = 0; half < 2; ++half) {
        const auto [stress, push, viscosity] = pair_outputs[half];
        const Tensor3 local =
            rotated_tensor({grad.stress[0].half(half), grad.stress[1].half(half), grad.stress[2].half(half)},
                           [&](Vec3 v) { return frame.to_local(v); });
        for (size_t k = 0; k < tensor_components.size(); ++k) {
            const auto [i, j] = tensor_components[k];
            grad_row[model.outputs[stress].begin + k] =
                stress_gain * scale_of(stress, model.scales) * (i == j ? local[i][i] : local[i][j] + local[j][i]);
        }
        const Vec3 a = push_gain * scale_of(push, model.scales) * frame.to_local(grad.push.half(half)),
                   m = grad.viscosity.half(half);
        for (size_t axis = 0; axis < 3; ++axis) grad_row[model.outputs[push].begin + axis] = a[axis];
        grad_row[model.outputs[viscosity].begin] = m.x + m.y + m.z;
    }
}

}  // namespace

/// A crowded particle has a smaller volume, which keeps the sums of the weights near 1.
void PairImpulses::prepare(const StepGeometry& step) {
    const SceneGeometry& geometry = step.geometry();
    const float per_volume = pair_normalisation(geometry.model(), geometry.scene());
    points_.resize(step.size());
    for (size_t i = 0; i < step.size(); ++i) {
        points_[i] = {step.predicted().velocity[i],
                      per_volume * geometry.relative_mass(i) / std::max(step.bodies().crowding(i), 1.0F)};
    }
}

std::span<const PairResult> PairImpulses::exchange(const StepGeometry& step, ConstMatrix outputs) {
    prepare(step);
    terms_.resize(step.size());
    result_.resize(step.size());
    parallel_tiles(step.size(), pair_tile, [&](size_t begin, size_t count, size_t) {
        for (size_t row = begin; row < begin + count; ++row) {
            const uint32_t i = step.particle(row);
            terms_[i] = read_terms(step.geometry().model(), outputs[row], step.frame(i));
        }
    });
    parallel_tiles(step.size(), pair_tile, [&](size_t begin, size_t count, size_t) {
        for (size_t row = begin; row < begin + count; ++row) {
            const uint32_t i = step.particle(row);
            Twin impulse{};
            Vec3 imbalance;
            step.bodies().each_image(i, points_.data(), [&](const PairNeighbours& near) {
                add_pair_impulses(near, terms_.data(), impulse, imbalance);
            });
            const float per_mass = 1 / step.geometry().relative_mass(i);
            const auto& [x, y, z] = terms_[i].stress;
            for (size_t lane = 0; lane < impulse.size(); ++lane) {
                result_[i].between[lane] = per_mass * impulse[lane];
                result_[i].traction[lane] = -2 * per_mass * dot({x[lane], y[lane], z[lane]}, imbalance);
            }
        }
    });
    return result_;
}

void PairImpulses::backward(const StepGeometry& step, std::span<const PairResult> grad_result, Matrix grad_outputs) {
    prepare(step);
    std::vector<Twin> grad_impulse(step.size());
    for (size_t i = 0; i < step.size(); ++i) {
        for (size_t lane = 0; lane < Twin{}.size(); ++lane)
            grad_impulse[i][lane] = grad_result[i].between[lane] / step.geometry().relative_mass(i);
    }
    for (size_t row = 0; row < step.size(); ++row) {
        const uint32_t i = step.particle(row);
        PairTerms grad{};
        Vec3 imbalance;
        step.bodies().each_image(i, points_.data(), [&](const PairNeighbours& near) {
            add_pair_impulses_backward(near, grad_impulse.data(), grad, imbalance);
        });
        const Vec3 along = (-2 / step.geometry().relative_mass(i)) * imbalance;
        for (size_t axis = 0; axis < 3; ++axis) {
            for (size_t lane = 0; lane < Twin{}.size(); ++lane)
                grad.stress[axis][lane] += along[axis] * grad_result[i].traction[lane];
        }
        read_terms_backward(step.geometry().model(), grad, step.frame(i), grad_outputs[row]);
    }
}

}  // namespace mote
