#include "evaluate_observed.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common.hpp"
#include "core/error.hpp"
#include "evaluation/baseline.hpp"
#include "io/dataset/observations.hpp"

namespace mote {
namespace {

StoredTrajectory open_observed(const Dataset& dataset, const TrajectoryEntry& entry, size_t most_frames,
                               Console& console) {
    StoredTrajectory observed = open_noting(dataset, entry, console);
    observed.shorten(most_frames);
    if (!entry.observed) {
        throw Error(Fault::input, observed.label() + ": expected point clouds, as in the others, found particles",
                    "their errors do not compare; pick one kind with --split or --trajectory");
    }
    if (observed.frames() < 2) {
        throw Error(Fault::input, observed.label() + ": expected at least 2 frames, found 1",
                    "there is no step to compare; 'mote rollout --frames' runs a model from a single frame");
    }
    return observed;
}

}  // namespace

void evaluate_observed(const Engine& engine, const Dataset& dataset, size_t most_frames, Console& console) {
    const auto entries = dataset.select(engine.split, engine.trajectory);
    const auto count = static_cast<double>(entries.size());
    std::map<std::string, size_t> splits;
    SetSummary model, baseline;
    double first = 0;
    Json each = Json::array();
    for (const TrajectoryEntry& entry : entries) {
        const StoredTrajectory observed = open_observed(dataset, entry, most_frames, console);
        engine.admit(observed, console);
        const SetScore score = compare_with_clouds(*engine.steppers()(observed.scene()), observed);
        if (score.rollout.diverged())
            console.warn(fmt::format("{}: diverged at {}", observed.label(), score.rollout.divergence));
        model.add(score, count);
        baseline.add(compare_with_clouds(*make_no_interaction(observed.scene()), observed), count);
        first += Observations(observed).first_distance() / count;
        ++splits[entry.split];
        each.push_back({{"name", entry.name}, {"set_error", score.relative()}, {"set_distance", score.distance}});
        console.progress("evaluate", each.size(), entries.size(), entry.name);
    }
    const auto as_json = [](const SetSummary& summary) {
        return Json{
            {"set_error", summary.relative}, {"set_distance", summary.distance}, {"diverged", summary.diverged}};
    };
    Json result{{"model", engine.path.string()},
                {"data", dataset.path().string()},
                {"engine", engine.options.name},
                {"trajectories", entries.size()}};
    result.update(as_json(model));
    result.update({{"first_set_distance", first}, {"baseline", as_json(baseline)}, {"per_trajectory", each}});
    const auto row = [](const char* name, auto own, auto other) {
        return fmt::format("\n{:32}{:>12}{:>16}", name, own, other);
    };
    const auto rounded = [](double value) { return fmt::format("{:.3g}", value); };
    console.result(result, fmt::format("{} on {}: {} of point clouds\n", engine.path.string(), dataset.path().string(),
                                       describe_splits(splits)) +
                               row("", "model", "no interaction") +
                               row("set error", rounded(model.relative), rounded(baseline.relative)) +
                               row("set distance", rounded(model.distance), rounded(baseline.distance)) +
                               row("set distance in frame 0", rounded(first), rounded(first)) +
                               row("diverged", model.diverged, baseline.diverged));
}

}  // namespace mote
