// The part of workflows/benchmarks/race.py that needs mote's libraries. It prints one JSON object.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "coarse_solver.hpp"
#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "evaluation/comparison.hpp"
#include "io/dataset/dataset.hpp"
#include "physics/solvers/scene_file.hpp"
#include "simulator/model/model_file.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "stages.hpp"

namespace mote {
namespace {

struct Options {
    std::filesystem::path data, model, scene, remeshed;
    size_t scenes = SIZE_MAX, threads = 1, seed = 1;
    float soften = 1, coarsen = 1;
    bool stages = false;
};

struct Tally {
    /// The time includes setting the stepper up.
    void add(const StepperFactory& make, const Trajectory& truth) {
        const Stopwatch set_up;
        const std::unique_ptr<Stepper> stepper = make(truth.scene());
        seconds += set_up.seconds();
        RelativeError error(truth.scene());
        const RolloutResult result = compare(*stepper, truth, {&error});
        errors.push_back(error.value());
        seconds += result.seconds;
        steps += static_cast<double>(result.steps);
        diverged += result.diverged() ? 1 : 0;
    }

    std::vector<double> errors;
    double seconds = 0, steps = 0;
    size_t diverged = 0;
};

/// The draw with the same numbers. A file without limits on the particles may settle for an earlier one.
DrawnScene matching_draw(const Options& options, size_t index, const DrawnScene& original) {
    SceneFile file(options.remeshed, {});
    for (size_t attempt = 0;; ++attempt) {
        DrawnScene drawn = file.draw(options.seed, index, attempt);
        if (drawn.numbers == original.numbers) return drawn;
    }
}

/// The scene file must give the scenes of the data, with any settings for the solver.
void run_solver(const Options& options, size_t index, const Trajectory& truth, Tally& tally) {
    const DrawnScene drawn = SceneFile(options.scene, {}).draw(options.seed, index);
    State start;
    truth.read(0, start);
    if (start.position != drawn.start.state().position) {
        throw std::runtime_error(fmt::format("{}: does not start as {} does", truth.label(), drawn.start.label()));
    }
    if (!options.remeshed.empty()) {
        const DrawnScene coarse = matching_draw(options, index, drawn);
        return tally.add([&](const Scene&) { return make_coarse_solver(coarse.start, coarse.solver, start); }, truth);
    }
    Scene scene = drawn.start.scene();
    for (Attribute& attribute : scene.attributes) {
        if (attribute.name != "youngs_modulus") continue;
        for (float& value : attribute.values) value *= options.soften;
    }
    const bool fluid = find_attribute(scene.attributes, "viscosity") != nullptr;
    tally.add(
        [&](const Scene&) {
            return options.coarsen > 1
                       ? make_coarse_solver(lumped(scene, start, options.coarsen, fluid), drawn.solver, start)
                       : drawn.solver(scene);
        },
        truth);
}

nlohmann::json probe(const Options& options) {
    set_thread_count(options.threads);
    const Dataset data(options.data);
    const std::optional<Model> model = options.model.empty() ? std::nullopt : std::optional(load_model(options.model));
    if (model && options.stages) return time_stages(*model, data.open(data.entries().front()));
    Tally tally;
    for (size_t index = 0; index < std::min(options.scenes, data.entries().size()); ++index) {
        const StoredTrajectory truth = data.open(data.entry(SceneFile::trajectory_name(index)));
        if (model) {
            tally.add([&](const Scene& scene) { return make_learned_stepper(*model, scene); }, truth);
        } else {
            run_solver(options, index, truth, tally);
        }
    }
    return {{"errors", tally.errors},
            {"seconds", tally.seconds / std::max(tally.steps, 1.0)},
            {"diverged", tally.diverged}};
}

}  // namespace
}  // namespace mote

int main(int argc, char** argv) try {
    mote::Options options;
    CLI::App app("Gives the errors of a model or a solver on generated data, and its seconds for a frame");
    app.add_option("DATA", options.data)->required();
    CLI::Option* model = app.add_option("--model", options.model);
    app.add_flag("--stages", options.stages, "Time the model's stages instead")->needs(model);
    app.add_option("--scene", options.scene, "The scene file, with the solver's settings")->excludes(model);
    app.add_option("--seed", options.seed, "That of the data");
    app.add_option("--soften", options.soften, "A factor on Young's modulus");
    app.add_option("--coarsen", options.coarsen, "A factor on the spacing of loose particles");
    app.add_option("--remeshed", options.remeshed, "For bodies with a mesh: the scene file at a wider spacing");
    app.add_option("--scenes", options.scenes, "Take only the first so many");
    app.add_option("--threads", options.threads);
    CLI11_PARSE(app, argc, argv);
    fmt::println("{}", mote::probe(options).dump());
    return 0;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
}
