#include "learn/fine_tuning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/molecule.hpp"
#include "learn/estimates.hpp"
#include "learn/spring_fit.hpp"
#include "learn/survey.hpp"
#include "learn/validation.hpp"
#include "model/fit.hpp"
#include "model/model_file.hpp"

namespace mote {
namespace {

void require_same_molecule(const Domain& own, const Domain& seen, const std::string& parent) {
    if (!own.molecule && !seen.molecule) return;
    if (own.molecule && seen.molecule && own.molecule->system == seen.molecule->system) return;
    throw Error(Fault::input,
                fmt::format("{}: expected a model of the data's molecule and System, found {}", parent,
                            own.molecule ? "another" : "one of other particles"),
                "a molecular model knows one molecule; train without --init-from");
}

/// All that only raises warnings. The ranges of attributes also scale the network's inputs, and must stay.
void widen_domain(Domain& own, const Domain& seen) {
    for (const auto range : {&Domain::spacing, &Domain::gravity, &Domain::speed}) {
        for (const double end : {(seen.*range).low, (seen.*range).high}) (own.*range).include(end);
    }
    for (const auto saw :
         {&Domain::saw_moving_boundary, &Domain::saw_force, &Domain::saw_true_velocity, &Domain::saw_derived_velocity})
        own.*saw = own.*saw || seen.*saw;
}

/// What the data shows and the model has no input for.
void note_blind_spots(const Domain& own, const Domain& seen, std::set<std::string>& notes) {
    const auto note = [&](const std::string& what) {
        notes.insert(fmt::format("the model was first trained without {}, and its network stays blind to that", what));
    };
    for (const AttributeRange& attribute : seen.attributes) {
        if (std::ranges::count(own.attributes, attribute.name, &AttributeRange::name) == 0)
            note(fmt::format("a range of '{}'", attribute.name));
    }
    if (seen.saw_boundary && !own.saw_boundary) note("walls");
    if (seen.saw_prescribed && !own.saw_prescribed) note("a mark on prescribed particles");
    if (seen.saw_topology && !own.saw_topology) note("a topology");
}

/// As far as the model records it.
double cpu_seconds_behind(const Model& model) {
    const auto training = nlohmann::json::parse(model.training, nullptr, false);
    double sum = 0;
    for (const char* path : {"/cpu_seconds", "/parent/cpu_seconds"}) {
        const nlohmann::json::json_pointer place(path);
        if (training.contains(place) && training[place].is_number()) sum += training[place].get<double>();
    }
    return sum;
}

}  // namespace

Checkpoint begin_fine_tuning(const TrainJob& job, TrainingData& data, Model parent, const Recipe& recipe,
                             std::set<std::string>& notes) {
    const std::string name = job.init_from.string();
    const Domain seen = survey(data, notes);
    require_same_molecule(parent.domain, seen, name);
    for (const auto* items : {&data.train(), &data.valid()}) {
        for (const TrainingData::Item& item : *items) require_fit(parent.domain, item.open(), name);
    }
    data.keep_strides(parent.spec.stride);
    notes.insert(data.notes().begin(), data.notes().end());
    note_blind_spots(parent.domain, seen, notes);
    widen_domain(parent.domain, seen);

    const Validation validation(data, recipe, *job.ranks);
    const auto steppers = [&](const Scene& scene) { return job.make_stepper(parent, scene); };
    const Score before = validation.score(steppers);
    if (const std::vector<float> law = parent.scales.springs; !law.empty() && seen.saw_topology) {
        fit_springs(data, parent);
        const Score after = validation.score(steppers);
        if (!(std::pair(after.diverged, after.error) < std::pair(before.diverged, before.error)))
            parent.scales.springs = law;
    }
    if (data.observed()) estimate_states(data, steppers, parent.domain);

    Checkpoint run(std::move(parent));
    run.parent = {job.init_from.filename().string(), model_identity(job.init_from), before.error,
                  cpu_seconds_behind(run.model)};
    return run;
}

}  // namespace mote
