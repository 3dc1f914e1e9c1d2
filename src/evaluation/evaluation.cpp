#include "evaluation/evaluation.hpp"

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/molecule.hpp"
#include "evaluation/baseline.hpp"

namespace mote {
namespace {

double step_error(Stepper& stepper, const Trajectory& truth) {
    const std::vector<float>& mass = truth.scene().mass;
    double error = 0, size = 0;
    State state, next;
    for (size_t frame = 1; frame < truth.frames(); ++frame) {
        throw_if_interrupted();
        truth.read(frame - 1, state);
        truth.read(frame, next);
        try {
            stepper.advance({}, state);
        } catch (const Error& failure) {  // the step then counts as not taken
            if (failure.fault() != Fault::diverged) throw;
        }
        for (size_t i = 0; i < mass.size(); ++i) {
            error += mass[i] * squared_norm(state.velocity[i] - next.velocity[i]);
            size += mass[i] * squared_norm(next.velocity[i]);
        }
    }
    return std::sqrt(error / std::max(size, 1e-30));
}

}  // namespace

Trial run_trial(const std::string& name, const Trajectory& truth, const StepperFactory& model,
                const StepperFactory& without_network) {
    const Scene& scene = truth.scene();
    const Plausibility own = plausibility_of(truth);  // first, since it finds bad data soonest
    Trial trial{name, scene.size(), measure(*model(scene), truth), measure(*make_no_interaction(scene), truth), own};
    if (has_system(scene)) trial.step_error = step_error(*model(scene), truth);
    if (without_network) {
        RelativeError error(scene);
        RigidMeter rigid(truth);
        compare(*without_network(scene), truth, {&error, &rigid});
        trial.error_without_network = error.value();
        trial.rigid_without_network = rigid.result();
        if (has_system(scene)) trial.step_error_without_network = step_error(*without_network(scene), truth);
    }
    return trial;
}

}  // namespace mote
