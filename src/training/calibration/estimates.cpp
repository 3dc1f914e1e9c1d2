#include "training/calibration/estimates.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "training/calibration/tracking.hpp"

namespace mote {
StepperFactory springs_of(const Model& model) {
    return [&model](const Scene& scene) -> std::unique_ptr<Stepper> {
        if (!model.stages.springs || scene.topology.empty()) return nullptr;
        return make_learned_stepper(model, scene, predictor_only);
    };
}

void estimate_states(TrainingData& data, const StepperFactory& predictors, Domain& domain) {
    parallel_for(data.train().size(), [&](size_t index, size_t) {
        const TrainingData::Item& item = data.train()[index];
        const StoredTrajectory observed = item.dataset->open(item.entry);
        const std::unique_ptr<Stepper> predictor = predictors ? predictors(observed.scene()) : nullptr;
        data.set_estimate(index, track(Observations(observed), predictor.get()));
    });
    for (const TrainingData::Item& item : data.train()) {
        for (const State& state : *item.estimate)
            domain.speed.include(norm(std::ranges::max(state.velocity, {}, squared_norm)));
    }
}

}  // namespace mote
