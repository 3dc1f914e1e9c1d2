#include "rough_model.hpp"

#include "simulator/model/model_file.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "tasks/control/coarse_sheet.hpp"

namespace mote {

StepperFactory rough_steppers(const std::filesystem::path& model, const Scene& scene) {
    const Model full = load_model(model);
    if (full.scales.springs.empty()) return {};
    ModelSpec spec = full.spec;
    spec.spatial = spec.boundary = spec.topology = spec.super_tokens = spec.concatenate = false;
    spec.token_layers = spec.head_layers = 0;
    spec.spring_substeps = static_cast<size_t>(std::ceil(static_cast<float>(spec.spring_substeps) / coarseness(scene)));
    const auto springs = std::make_shared<Model>(spec, full.scales, full.domain);
    return coarsened([springs](const Scene& coarse) { return make_learned_stepper(*springs, coarse, false); });
}

}  // namespace mote
