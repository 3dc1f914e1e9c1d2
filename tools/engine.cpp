#include "engine.hpp"

#include "common.hpp"
#include "physics/openmm/physics.hpp"
#include "physics/openmm/system_check.hpp"
#include "simulator/model/compatibility.hpp"
#include "simulator/model/model_file.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "simulator/step/molecule_step.hpp"

namespace mote {
namespace {

constexpr const char* system_label = "the data's System";

std::unique_ptr<Stepper> make_stepper(const Model& model, const Scene& scene, bool project, const TorchBackend* torch,
                                      const Compute& compute) {
    if (!model.spec.molecular()) {
        return torch != nullptr ? torch->make_stepper(model, scene, project, compute)
                                : make_learned_stepper(model, scene, project);
    }
    AtomNetwork network = torch != nullptr ? torch->make_atom_network(model, compute) : make_native_atom_network(model);
    return make_jump_stepper(model, open_physics(*scene.molecule, system_label), std::move(network), project);
}

}  // namespace

std::unique_ptr<Stepper> make_native_stepper(const Model& model, const Scene& scene) {
    return make_stepper(model, scene, true, nullptr, {});
}

void Engine::declare_model(Command& command) { command.model("MODEL", path); }

void Engine::declare_options(Command& command) {
    declare_selection(command, split, trajectory);
    options.declare(command);
    command.flag("--no-project", no_project, "Leave particles that end a step inside a wall where they are");
}

void Engine::load(Context& context) {
    options.settle();
    if (!options.native()) {
        torch_ = &context.torch();
        torch_->require_device(options.compute);
    }
    model_ = std::make_unique<Model>(load_model(path));
    if (model_->scales.springs.empty() && model_->scales.density_ceiling == 0) return;
    ModelSpec bare = model_->spec;
    bare.spatial = bare.boundary = bare.topology = bare.super_tokens = bare.concatenate = false;
    bare.token_layers = bare.head_layers = 0;
    without_network_ = std::make_unique<Model>(bare, model_->scales, model_->domain);
}

void Engine::admit(const Trajectory& source, Console& console) const {
    const Domain& domain = model_->domain;
    require_compatible(domain, source, path.string());
    if (const auto& given = source.scene().molecule; domain.molecule && given->system != domain.molecule->system) {
        SystemCheck(*domain.molecule, path.string()).match(*system_of(*given, source.label()), source.label());
    }
    for (const std::string& warning : compatibility_warnings(domain, source)) console.warn(warning);
}

StepperFactory Engine::steppers() const {
    return [this](const Scene& scene) { return make_stepper(*model_, scene, !no_project, torch_, options.compute); };
}

StepperFactory Engine::steppers_without_network() const {
    if (model_->spec.molecular()) {
        return [this](const Scene& scene) {
            return make_jump_stepper(*model_, open_physics(*scene.molecule, system_label), {}, true);
        };
    }
    if (!without_network_) return {};
    return [this](const Scene& scene) { return make_learned_stepper(*without_network_, scene, !no_project); };
}

}  // namespace mote
