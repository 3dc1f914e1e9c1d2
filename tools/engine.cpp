#include "engine.hpp"

#include "common.hpp"
#include "infer/learned_stepper.hpp"
#include "model/fit.hpp"
#include "model/model_file.hpp"

namespace mote {

void Engine::declare_model(Command& command) { command.option("MODEL", path, "A model file"); }

void Engine::declare_options(Command& command) {
    declare_selection(command, split, trajectory);
    command.choice("--engine", name, {"native", "torch"}, "Default: native; torch is the plain-tensor reference");
    command.flag("--no-project", no_project, "Leave particles that end a step inside a wall where they are");
}

void Engine::load(Context& context) {
    make_ = name == "torch" ? context.torch().make_stepper : make_learned_stepper;
    model_ = std::make_unique<Model>(load_model(path));
    if (model_->scales.springs.empty() && model_->scales.density_ceiling == 0) return;
    ModelSpec bare = model_->spec;
    bare.spatial = bare.boundary = bare.topology = bare.super_tokens = bare.concatenate = false;
    bare.token_layers = bare.head_layers = 0;
    without_network_ = std::make_unique<Model>(bare, model_->scales, model_->domain);
}

void Engine::admit(const Trajectory& source, Console& console) const {
    const Domain& domain = model_->domain;
    require_fit(domain, source, path.string());
    for (const std::string& warning : fit_warnings(domain, source)) console.warn(warning);
}

StepperFactory Engine::steppers() const {
    return [this](const Scene& scene) { return make_(*model_, scene, !no_project); };
}

StepperFactory Engine::steppers_without_network() const {
    if (!without_network_) return {};
    return [this](const Scene& scene) { return make_learned_stepper(*without_network_, scene, !no_project); };
}

}  // namespace mote
