#include "simulator/step/material_step.hpp"

#include "core/parallel.hpp"
#include "simulator/features/native_math.hpp"
#include "simulator/step/correction.hpp"

namespace mote {
namespace {

/// One particle's row of the output.
struct OutputRow {
    float scalar(Output output) const {
        const Range columns = model.outputs[output];
        return columns.count == 0 ? 0 : scale_of(output, model.scales) * row[columns.begin];
    }

    Vec3 vector(Output output) const {
        const Range columns = model.outputs[output];
        if (columns.count == 0 || !free) return {};
        const float* local = row + columns.begin;
        Vec3 value = scale_of(output, model.scales) * frame.to_world({local[0], local[1], local[2]});
        if (model.domain.dimension == 2) value.z = 0;
        return value;
    }

    const Model& model;
    const float* row;
    Basis frame;
    bool free;
};

}  // namespace

void apply_correction(const StepGeometry& step, size_t particle, const float* output, State& state) {
    const Model& model = step.geometry().model();
    const bool free = !step.geometry().scene().is_prescribed(particle);
    const PredictedParticle<NativeMath> predicted{step.predicted().position[particle],
                                                  step.predicted().velocity[particle], step.change().position[particle],
                                                  free ? 1.0F : 0.0F};
    std::tie(state.position[particle], state.velocity[particle]) =
        correct_particle(model, predicted, OutputRow{model, output, step.frame(particle), free}, true);
}

MaterialStep::MaterialStep(const Model& model, const Scene& scene, const StepOptions& options)
    : geometry_(model, scene),
      view_(canonical_view(scene)),
      step_(geometry_),
      constraints_(geometry_, options.project) {
    if (options.use_network && !corrects_nothing(model))
        network_ = options.make_network(model, features_.emplace(step_, thread_count()));
}

void MaterialStep::advance(const Forcing& forcing, State& state) {
    forcing_ = &forcing;
    state_ = &state;
    take_step(*this);
}

void MaterialStep::predict() {
    step_.predict(*state_, *forcing_);
    if (!uses_network()) *state_ = step_.predicted();
}

void MaterialStep::correct(ConstMatrix output) {
    parallel_tiles(output.rows, 128, [&](size_t begin, size_t count, size_t) {
        for (size_t row = begin; row < begin + count; ++row)
            apply_correction(step_, step_.particle(row), output[row], *state_);
    });
}

}  // namespace mote
