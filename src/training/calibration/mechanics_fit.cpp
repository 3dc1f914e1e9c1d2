#include "training/calibration/mechanics_fit.hpp"

#include <utility>

#include "core/images.hpp"
#include "core/interrupt.hpp"
#include "simulator/step/strides.hpp"
#include "simulator/step/watch.hpp"
#include "training/calibration/medium_fit.hpp"
#include "training/calibration/sampled_steps.hpp"
#include "training/calibration/token_calibration.hpp"
#include "training/loop/episode.hpp"

namespace mote {
namespace {

/// Calls visit(step, next) for the sampled steps, with their bodies found, and the true state after each.
template <class Visit>
void sample_bodies(const TrainingData& data, const Model& model, const Visit& visit) {
    sample_steps(data, model.spec.stride, [&](const Trajectory& trajectory, const std::vector<size_t>& frames) {
        const SceneGeometry geometry(model, trajectory.scene());
        StepGeometry step(geometry);
        State state, next;
        Forcing forcing;
        for (const size_t frame : frames) {
            throw_if_interrupted();
            read_whole(trajectory, frame, state);
            trajectory.read(frame + model.spec.stride, next);
            read_stride_forcing(trajectory, frame, model.spec.stride, forcing);
            step.predict(state, forcing);
            if (blew_up(step, state)) continue;
            step.find_neighbours({});
            move_near(trajectory.scene().box, step.predicted().position, next.position);
            visit(step, next);
        }
    });
}

/// Counts the free bodies that should drop from an overhang, and those of them that truly stay.
struct HangingCount {
    void add(const StepMotion& step, const State& next) {
        const Scene& scene = step.scene();
        const auto bodies = step.bodies().all();
        std::vector<Vec3> impulses(bodies.size());
        for (size_t i = 0; i < next.size(); ++i)
            impulses[step.bodies().index(i)] += scene.mass[i] * (next.velocity[i] - step.predicted().velocity[i]);
        for (size_t b = 0; b < bodies.size(); ++b) {
            if (bodies[b].supported || !bodies[b].dropping) continue;
            ++dropping;
            if (-dot(impulses[b], scene.gravity) > bodies[b].mass * squared_norm(scene.gravity) * step.duration() / 2)
                ++staying;
        }
    }

    /// A few seem to stay by chance, when something strikes them.
    bool sticks() const { return staying >= 8 && 2 * staying > dropping; }

    size_t dropping = 0, staying = 0;
};

}  // namespace

void measure_mechanics(const TrainingData& data, Model& model) {
    constexpr double dissipative = 0.05;  // the most that such data gains, of what it loses
    Domain& domain = model.domain;
    const std::vector<float> inherited = std::exchange(model.scales.medium, {});
    HangingCount hanging;
    double gains = 0, losses = 0;
    std::vector<float> tops;
    const auto record = [&](const StepMotion& step, const State& next) {
        const Similarity similarity(domain, step.scene());
        hanging.add(step, next);
        const StepExtremes most = extremes_of(step, tops);
        domain.depth.include(most.depth.value / similarity.length());
        domain.wall_speed.include(most.wall_speed.value / similarity.speed());
        domain.crowding.include(most.crowding.value);
        const double gain = energy_gain(step, next);
        (gain > 0 ? gains : losses) += std::abs(gain);
    };
    if (model.spec.pooled()) {
        sample_token_steps(data, model, record);
    } else {
        MediumFit medium(model);
        sample_bodies(data, model, [&](const StepGeometry& step, const State& next) {
            medium.add(step, next);
            record(step, next);
        });
        model.scales.medium = medium.coefficients().value_or(inherited);
    }
    domain.saw_hanging = domain.saw_hanging || hanging.sticks();
    const bool stores = domain.saw_topology || gains > dissipative * losses;
    model.scales.release = stores ? static_cast<float>(domain.speed.high) : model.scales.velocity;
}

}  // namespace mote
