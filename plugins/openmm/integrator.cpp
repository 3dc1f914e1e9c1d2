#include <fmt/format.h>
#include <openmm/VerletIntegrator.h>
#include <openmm/internal/OSRngSeed.h>
#include <openmm/kernels.h>
#include <openmm/serialization/SerializationNode.h>
#include <openmm/serialization/XmlSerializer.h>

#include <istream>
#include <ostream>

#include "core/files.hpp"
#include "core/shipped.hpp"
#include "impl.hpp"
#include "simulator/model/compatibility.hpp"
#include "simulator/model/model_file.hpp"

namespace mote {
namespace {

constexpr const char* system_label = "the System";

double not_negative(const char* what, double value) {
    if (value >= 0 && std::isfinite(value)) return value;
    throw OpenMM::OpenMMException(fmt::format("LearnedIntegrator: expected {} of at least 0, found {}", what, value));
}

/// A step leaves an estimate of the force. A restored run repeats exactly only with that estimate, but the checkpoint
/// may have been loaded into a System with other restraints.
bool still_holds(const Phase& phase, ForceField& field) {
    Phase exact = phase;
    exact.evaluate(field);
    return std::abs(exact.potential - phase.potential) < 1 &&
           (exact.force - phase.force).norm() < 0.02 * exact.force.norm();
}

/// OpenMM's library has no version in its name, so the loader takes any, and ContextImpl differs between them.
void require_same_openmm() {
    const std::string& found = OpenMM::Platform::getOpenMMVersion();
    if ((found + ".").starts_with(MOTE_OPENMM_VERSION ".")) return;
    throw Error(Fault::failed,
                "expected OpenMM " MOTE_OPENMM_VERSION ", which the plugin was built with, found " + found,
                "use that version, or build mote against yours");
}

Model molecular_model(const std::string& bytes, const std::string& name) {
    require_same_openmm();
    TensorFile file = parse_safetensors(bytes, name);
    Model model = unpack_model(file, model_format, name);
    require_molecular(model, name);
    return model;
}

}  // namespace

LearnedIntegrator::Impl::Impl(std::string file_bytes, std::string file_name)
    : bytes(std::move(file_bytes)),
      name(std::move(file_name)),
      model(molecular_model(bytes, name)),
      check(*model.domain.molecule, name),
      mechanics(check.mechanics()),
      dynamics(model, mechanics),
      settings{.threshold = default_energy_threshold(mechanics)} {}

void LearnedIntegrator::Impl::pull(int groups) {
    OpenMM::ContextImpl& context = *field.context;
    if (system_changed || !match.holds_for(context.getParameters()))
        match = check.match(*system, system_label, context.getParameters());
    if ((match.groups & ~static_cast<uint32_t>(groups)) != 0) {
        throw Error(Fault::input, "the integration force groups leave out part of the model's force field",
                    "only restraints can be left out");
    }
    const bool same_forces = !system_changed && groups == field.groups && parameters == context.getParameters();
    system_changed = false;
    field.groups = groups;
    parameters = context.getParameters();
    mechanics.removes_momentum = match.removes_momentum;

    // Another integrator of a CompoundIntegrator moves the atoms without a word, so their positions are compared.
    Phase& phase = memory.phase;
    context.getVelocities(buffer);
    from_openmm(buffer, phase.velocity);
    context.getPositions(buffer);
    from_openmm(buffer, seen);
    const bool restored = std::exchange(memory.restored, false);
    if (memory.stored.cols() == seen.cols() && memory.stored == seen) {
        if (restored ? still_holds(phase, field) : same_forces) return;
    }
    memory.stored.resize(3, 0);
    phase.position = seen;
    if (!Constraints(mechanics).hold_positions(seen, phase.position)) {
        throw Error(Fault::input, "the positions are not set, or lie far from the constraints",
                    "call setPositions, in nm and in the order of the System's atoms");
    }
    phase.evaluate(field);
}

void LearnedIntegrator::Impl::push(int steps) {
    OpenMM::ContextImpl& context = *field.context;
    to_openmm(memory.phase.velocity, buffer);
    context.setVelocities(buffer);
    to_openmm(memory.phase.position, buffer);
    context.setPositions(buffer);
    context.getPositions(buffer);
    from_openmm(buffer, memory.stored);
    double time = context.getTime();
    for (int k = 0; k < steps; ++k) time += model.domain.dt;  // the same sum however the steps are grouped
    context.setTime(time);
    context.setStepCount(context.getStepCount() + steps);
}

LearnedIntegrator::LearnedIntegrator(const std::string& modelFile, double temperature, double friction)
    : LearnedIntegrator(with_openmm_errors([&] {
                            const std::filesystem::path path = find_model(modelFile);
                            require_model_file(path);
                            return std::make_unique<Impl>(read_file(path), path.string());
                        }),
                        temperature, friction) {}

LearnedIntegrator::LearnedIntegrator(std::unique_ptr<Impl> impl, double temperature, double friction)
    : impl_(std::move(impl)) {
    setTemperature(temperature);
    setFriction(friction);
    Integrator::setStepSize(impl_->model.domain.dt);
    Integrator::setConstraintTolerance(Constraints::default_tolerance);
}

LearnedIntegrator::~LearnedIntegrator() = default;

double LearnedIntegrator::getTemperature() const { return impl_->settings.temperature; }
double LearnedIntegrator::getFriction() const { return impl_->settings.friction; }
int LearnedIntegrator::getRandomNumberSeed() const { return impl_->seed; }
double LearnedIntegrator::getEnergyThreshold() const { return impl_->settings.threshold; }
bool LearnedIntegrator::getRescaling() const { return impl_->settings.rescale; }
long long LearnedIntegrator::getNumSteps() const { return static_cast<long long>(impl_->memory.counters.steps); }
long long LearnedIntegrator::getNumFallbacks() const {
    return static_cast<long long>(impl_->memory.counters.fallbacks);
}
long long LearnedIntegrator::getNumRescales() const { return static_cast<long long>(impl_->memory.counters.rescales); }

void LearnedIntegrator::setTemperature(double temperature) {
    impl_->settings.temperature = not_negative("a temperature", temperature);
}
void LearnedIntegrator::setFriction(double friction) {
    impl_->settings.friction = not_negative("a friction", friction);
}
void LearnedIntegrator::setRandomNumberSeed(int seed) { impl_->seed = seed; }
void LearnedIntegrator::setEnergyThreshold(double threshold) {
    impl_->settings.threshold = not_negative("an energy threshold", threshold);
}
void LearnedIntegrator::setRescaling(bool rescale) { impl_->settings.rescale = rescale; }

void LearnedIntegrator::setStepSize(double size) {
    const double step = impl_->model.domain.dt;
    if (std::abs(size - step) <= 1e-6 * step) return;
    throw OpenMM::OpenMMException(
        fmt::format("LearnedIntegrator: expected a step size of {:.6g} ps, as in {}, found {:.6g}\n"
                    "hint: a model takes steps of one length; train a model for this step",
                    step, impl_->name, size));
}

void LearnedIntegrator::step(int steps) {
    if (context == nullptr) throw OpenMM::OpenMMException("This Integrator is not bound to a context!");
    if (steps <= 0) return;
    Impl& impl = *impl_;
    impl.settings.tolerance = std::clamp(getConstraintTolerance(), 1e-13, Constraints::default_tolerance);
    with_openmm_errors([&] {
        impl.pull(getIntegrationForceGroups());
        int done = 0;
        try {
            for (; done < steps; ++done) {
                impl.dynamics.step(impl.field, impl.settings, impl.memory.stream, impl.memory.phase,
                                   impl.memory.counters);
            }
        } catch (const Error&) {
            impl.push(done);  // the last good state
            throw;
        }
        impl.push(done);
    });
}

void LearnedIntegrator::initialize(OpenMM::ContextImpl& inner) {
    if (owner != nullptr && &inner.getOwner() != owner) {
        throw OpenMM::OpenMMException("This Integrator is already bound to a context");
    }
    Impl& impl = *impl_;
    impl.match =
        with_openmm_errors([&] { return impl.check.match(inner.getSystem(), system_label, inner.getParameters()); });
    impl.system.reset(OpenMM::XmlSerializer::clone(inner.getSystem()));
    // The OpenCL and CUDA platforms finish setting up a Context when its first integration kernel is initialised.
    impl.unused_kernel = inner.getPlatform().createKernel(OpenMM::IntegrateVerletStepKernel::Name(), inner);
    impl.unused_kernel.getAs<OpenMM::IntegrateVerletStepKernel>().initialize(inner.getSystem(),
                                                                             OpenMM::VerletIntegrator(getStepSize()));
    impl.field.context = context = &inner;
    owner = &inner.getOwner();
    impl.parameters = inner.getParameters();
    impl.memory.stream = static_cast<uint32_t>(impl.seed != 0 ? impl.seed : osrngseed());
    impl.memory.stored.resize(3, 0);
}

void LearnedIntegrator::cleanup() { impl_->unused_kernel = OpenMM::Kernel(); }

std::vector<std::string> LearnedIntegrator::getKernelNames() { return {OpenMM::IntegrateVerletStepKernel::Name()}; }

void LearnedIntegrator::stateChanged(OpenMM::State::DataType changed) {
    if (changed != OpenMM::State::Energy || context == nullptr) return;
    impl_->system.reset(OpenMM::XmlSerializer::clone(context->getSystem()));  // after updateParametersInContext
    impl_->system_changed = true;
}

double LearnedIntegrator::computeKineticEnergy() {
    context->getVelocities(impl_->buffer);
    from_openmm(impl_->buffer, impl_->seen);
    return impl_->mechanics.kinetic_energy(impl_->seen);
}

bool LearnedIntegrator::kineticEnergyRequiresForce() const { return false; }

void LearnedIntegrator::createCheckpoint(std::ostream& stream) const { stream << impl_->memory.save() << '\n'; }

void LearnedIntegrator::loadCheckpoint(std::istream& stream) {
    std::string line;
    std::getline(stream, line);
    impl_->memory = with_openmm_errors([&] { return Memory::load(line, impl_->mechanics.size()); });
}

void LearnedIntegrator::serializeParameters(OpenMM::SerializationNode& node) const {
    node.setStringProperty("memory", impl_->memory.save());
}

void LearnedIntegrator::deserializeParameters(const OpenMM::SerializationNode& node) {
    if (!node.hasProperty("memory")) return;  // the State is of another integrator
    Memory loaded =
        with_openmm_errors([&] { return Memory::load(node.getStringProperty("memory"), impl_->mechanics.size()); });
    // Shots and replicas start from one State, so it neither gives the seed nor takes the noise back. A new Context
    // goes on from the State's place in the stream, and so with the same seed repeats the run that saved it.
    loaded.stream = impl_->memory.stream;
    loaded.counters.draws = std::max(loaded.counters.draws, impl_->memory.counters.draws);
    impl_->memory = std::move(loaded);
}

}  // namespace mote
