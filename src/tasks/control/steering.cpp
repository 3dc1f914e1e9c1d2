#include "tasks/control/steering.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "tasks/control/planner.hpp"

namespace mote {
namespace {

constexpr size_t legs = 6;  // up to the arrival, with a plan before each
constexpr size_t most_attempts = 3;
constexpr double least_promise = 0.6;  // a further attempt must expect to leave at most this share of the distance
constexpr double least_frames = 80, most_frames = 2000;

size_t frames_for(std::span<const Vec3> start, std::span<const Vec3> end, double stride, const std::string& label) {
    double travel = 0;
    for (size_t k = 0; k < start.size(); ++k) travel = std::max<double>(travel, norm(end[k] - start[k]));
    const double frames = std::ceil(4 * travel / stride);
    if (frames <= most_frames) return static_cast<size_t>(std::max(frames, least_frames));
    throw Error(Fault::input,
                fmt::format("{}: expected a goal within {:.3g} of the handles, found one {:.3g} away", label,
                            most_frames * stride / 4, travel),
                "check the target's units, or give --frames or a higher --max-speed");
}

double idle_distance(const SteeringJob& job, State state, size_t frames) {
    const Scene& scene = job.source.scene();
    const std::string divergence =
        run_leg(*job.solver(scene), scene, state, 0, frames - 1,
                [&](size_t step, Forcing& forcing) { job.source.read_forcing(step, forcing); });
    if (divergence.empty()) return job.goal.distance(state.position);
    throw Error(Fault::diverged,
                fmt::format("{}: left to itself, the solver became unstable at {}", job.source.label(), divergence),
                "take more substeps under [vbd], or make the scene gentler");
}

/// The solver's side of the loop.
class Plant {
public:
    Plant(const SteeringJob& job, const Handles& handles, State start)
        : state(std::move(start)), handles_(handles), solver_(job.solver(handles.scene())), recorder_(job.recorder) {
        if (recorder_ == nullptr) return;
        recorder_->begin_take(handles.scene());
        recorder_->write(state, {});
    }

    void follow(const Path& path, size_t last) {
        if (!divergence.empty()) return;
        divergence = handles_.follow(path, *solver_, state, frame, last,
                                     [this](size_t reached, const State& there, const Forcing& forcing) {
                                         frame = reached;
                                         if (recorder_ != nullptr) recorder_->write(there, forcing);
                                     });
        if (!divergence.empty() && recorder_ != nullptr) recorder_->mark_diverged(divergence);
    }

    State state;
    size_t frame = 0;
    std::string divergence;

private:
    const Handles& handles_;
    std::unique_ptr<Stepper> solver_;
    Recorder* recorder_;
};

/// Model-predictive control. An attempt is a first plan and its replans, up to a body at rest.
class Pilot {
public:
    Pilot(const SteeringJob& job, const Handles& handles, Plant& plant, SteeringResult& result)
        : job_(job),
          handles_(handles),
          planner_(handles, job.goal, job.model, job.rough_model),
          plant_(plant),
          result_(result) {}

    void fly(Way way) {
        const size_t steps = way.frames - 1;
        const double close_enough = 0.5 * job_.source.scene().spacing;
        attempt(way, INFINITY);
        // Where the model was wrong, lifting the body and laying it down again may mend that.
        while (!job_.frames && result_.attempts < most_attempts && plant_.divergence.empty()) {
            const double distance = job_.goal.distance(plant_.state.position);
            way.start = handles_.select(plant_.state.position);
            way.first = plant_.frame;
            way.frames += steps;
            if (distance < close_enough || !attempt(way, least_promise * distance)) break;
        }
        result_.rollouts = planner_.rollouts();
        result_.rough_rollouts = planner_.rough_rollouts();
    }

private:
    /// Does nothing, and returns false, if the plan would end further from the goal than `worthwhile`.
    bool attempt(const Way& way, double worthwhile) {
        const Stopwatch watch;
        Path path = planner_.first_path(plant_.state, way, job_.iterations);
        result_.planning_seconds += watch.seconds();
        const double expected = replan(path);
        if (expected > worthwhile) return false;
        if (result_.attempts++ == 0 && std::isfinite(expected)) result_.predicted_distance = expected;
        for (size_t leg = 1; leg < legs && plant_.divergence.empty(); ++leg) {
            plant_.follow(path, way.first + (arrival(way.frames) - way.first) * leg / legs);
            job_.on_progress(result_.attempts, 0.5 + 0.5 * static_cast<double>(leg) / legs);  // after the first plan
            replan(path);
        }
        plant_.follow(path, way.frames - 1);
        return true;
    }

    double replan(Path& path) {
        const Stopwatch watch;
        const double expected = planner_.improve(path, plant_.state, plant_.frame);
        result_.planning_seconds += watch.seconds();
        ++result_.plans;
        return expected;
    }

    const SteeringJob& job_;
    const Handles& handles_;
    Planner planner_;
    Plant& plant_;
    SteeringResult& result_;
};

}  // namespace

SteeringResult steer(const SteeringJob& job) {
    const Scene& scene = job.source.scene();
    State state;
    job.source.read(0, state);
    const std::vector<Vec3> places = job.goal.places(scene, state.position);

    SteeringResult result;
    result.max_speed = job.max_speed.value_or(scene.spacing / scene.dt);
    const bool whole = job.goal.ordered() && job.goal.size() == scene.size();
    const Handles handles(job.source, job.handles, static_cast<float>(result.max_speed),
                          whole ? places : std::span<const Vec3>());
    const std::vector<Vec3> start = handles.select(state.position), end = handles.select(places);
    const size_t frames =
        job.frames ? *job.frames : frames_for(start, end, result.max_speed * scene.dt, job.source.label());

    const Way way{start, start, end, -normalized(scene.gravity), 0, frames};
    Plant plant(job, handles, state);
    if (job.strategy == Strategy::model) {
        Pilot(job, handles, plant, result).fly(way);
    } else {
        const Sweep sweep{.arch = job.strategy == Strategy::arc ? 0.5F : 0};
        plant.follow(sweep.along(way), frames - 1);
        result.attempts = 1;
    }
    result.frames = plant.frame + 1;
    result.divergence = plant.divergence;
    result.initial_distance = job.goal.distance(state.position);
    result.distance = job.goal.distance(plant.state.position);
    result.idle_distance = idle_distance(job, state, result.frames);
    return result;
}

}  // namespace mote
