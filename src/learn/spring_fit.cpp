#include "learn/spring_fit.hpp"

#include <numeric>

#include "core/parallel.hpp"

namespace mote {
namespace {

constexpr size_t window = 3, most_stretches = 96, most_particles = 30'000, candidates = 6;

/// A few steps of a true trajectory.
struct Stretch {
    Scene scene;
    State start, end;
    std::vector<Forcing> forcings;
};

/// The RMS errors of velocity and of position over time, after the predictor alone has run the stretch.
double miss(const Model& model, const Stretch& stretch) {
    const SceneGeometry geometry(model, stretch.scene);
    StepGeometry step(geometry);
    State state = stretch.start;
    for (const Forcing& forcing : stretch.forcings) {
        step.predict(state, forcing);
        state = step.predicted();
    }
    double velocity = 0, position = 0;
    for (size_t i = 0; i < state.size(); ++i) {
        velocity += squared_norm(state.velocity[i] - stretch.end.velocity[i]);
        position += squared_norm(state.position[i] - stretch.end.position[i]);
    }
    const double error = (std::sqrt(velocity) + std::sqrt(position) / stretch.scene.dt) / std::sqrt(state.size());
    return std::isfinite(error) ? error : HUGE_VAL;
}

/// Drops the boundary samples that the stretch cannot reach, since each trial indexes them anew.
void trim_boundary(Stretch& stretch, float reach) {
    if (stretch.scene.boundary_moves) return;
    Bounds near = bounds_of(stretch.start.position);
    near.include(stretch.end.position);
    const Boundary all = std::exchange(stretch.scene.boundary, {});
    for (size_t k = 0; k < all.size(); ++k) {
        Bounds grown = near;
        grown.include(all.position[k]);
        if (norm(grown.size() - near.size()) > reach) continue;
        stretch.scene.boundary.position.push_back(all.position[k]);
        stretch.scene.boundary.normal.push_back(all.normal[k]);
        stretch.scene.boundary.area.push_back(all.area[k]);
    }
}

/// Of several stretches of each trajectory, takes the one that the plain predictor misses most.
std::vector<Stretch> sample_stretches(const TrainingData& data, const Model& model) {
    std::vector<Stretch> stretches;
    Random random{0x5f};
    for (size_t tries = 0, particles = 0; tries < most_stretches && particles < most_particles; ++tries) {
        const StoredTrajectory truth = data.train()[random.below(data.train().size())].open();
        if (truth.scene().topology.empty()) continue;
        const size_t steps = std::min(window, truth.frames() - 1 - truth.start());
        Stretch stretch{truth.scene(), {}, {}, std::vector<Forcing>(steps)}, best;
        double most = -1;
        for (size_t candidate = 0; candidate < candidates; ++candidate) {
            const size_t first = truth.start() + random.below(truth.frames() - steps - truth.start());
            truth.read(first, stretch.start);
            truth.read(first + steps, stretch.end);
            for (size_t k = 0; k < steps; ++k) truth.read_forcing(first + k, stretch.forcings[k]);
            if (const double error = miss(model, stretch); error > most)
                std::tie(most, best) = std::pair(error, stretch);
        }
        trim_boundary(stretches.emplace_back(std::move(best)), 2 * model.scales.boundary_radius);
        particles += truth.scene().size();
    }
    return stretches;
}

}  // namespace

void fit_springs(const TrainingData& data, Model& model) {
    const std::vector<Stretch> stretches = sample_stretches(data, model);
    const auto total = [&] {
        std::vector<double> errors(stretches.size());
        parallel_for(errors.size(), [&](size_t k, size_t) { errors[k] = miss(model, stretches[k]); });
        return std::accumulate(errors.begin(), errors.end(), 0.0);
    };
    const double plain = total();

    const size_t stride = model.domain.attributes.size() + 1;
    std::vector<float>& law = model.scales.springs;
    law.assign(spring_traits * stride, 0);
    law[spring_stiffness * stride] = 3;
    law[spring_damping * stride] = -1.5F;
    law[spring_bending * stride] = -5;
    law[spring_friction * stride] = -0.7F;
    law[spring_bulk * stride] = 1;

    // A compass search: each value walks on while that helps, in ever shorter strides. Slopes join after the first.
    double least = total();
    for (const float step : {1.0F, 0.5F, 0.25F, 0.12F}) {
        for (size_t k = 0; k < law.size(); k += step == 1 ? stride : 1) {
            const auto walk = [&](float change) {
                size_t moves = 0;
                for (; moves < 8; ++moves) {
                    const float before = std::exchange(law[k], law[k] + change);
                    const double error = total();
                    if (!(error < 0.998 * least)) {
                        law[k] = before;
                        break;
                    }
                    least = error;
                }
                return moves > 0;
            };
            if (!walk(step)) walk(-step);
        }
    }
    if (!(least < 0.7 * plain)) law.clear();
}

}  // namespace mote
