#include "training/calibration/fitting_windows.hpp"

#include <algorithm>

#include "core/images.hpp"
#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "training/calibration/tracking.hpp"

namespace mote {
namespace {

constexpr size_t particle_window_steps = 3, most_tries = 96, candidates = 6;
constexpr size_t cloud_window_steps = 16, lead_in = 4, most_windows = 96, most_frames = 300;

Eigen::VectorXf as_vector(const std::vector<float>& values) {
    return Eigen::Map<const Eigen::VectorXf>(values.data(), std::ssize(values));
}

/// A few steps of a true trajectory.
struct TrueWindow {
    Scene scene;
    State start, end;
    std::vector<Forcing> forcings;
};

Eigen::VectorXf residuals(const Model& model, const TrueWindow& window) {
    const auto springs = make_learned_stepper(model, window.scene, predictor_only);
    State state = window.start;
    for (const Forcing& forcing : window.forcings) springs->advance(forcing, state);
    std::vector<float> errors;
    const float root = std::sqrt(static_cast<float>(state.size()));
    for (size_t i = 0; i < state.size(); ++i) {
        const Vec3 v = (state.velocity[i] - window.end.velocity[i]) / root;
        const Vec3 x = window.scene.box.minimum_image(state.position[i] - window.end.position[i]) /
                       static_cast<float>(window.scene.dt) / root;
        errors.insert(errors.end(), {v.x, v.y, v.z, x.x, x.y, x.z});
    }
    return as_vector(errors);
}

/// Drops the boundary samples that the window cannot reach, since each evaluation indexes them anew.
void trim_boundary(TrueWindow& window, float reach) {
    if (window.scene.boundary_moves || window.scene.periodic()) return;
    Bounds near = bounds_of(window.start.position);
    near.include(window.end.position);
    const Boundary all = std::exchange(window.scene.boundary, {});
    for (size_t k = 0; k < all.size(); ++k) {
        Bounds grown = near;
        grown.include(all.position[k]);
        if (norm(grown.size() - near.size()) > reach) continue;
        window.scene.boundary.position.push_back(all.position[k]);
        window.scene.boundary.normal.push_back(all.normal[k]);
        window.scene.boundary.area.push_back(all.area[k]);
    }
}

/// Some steps of an observed trajectory, in memory.
class CloudWindow {
public:
    CloudWindow(const TrainingData::Item& item, const Model& model)
        : observed_(item.dataset->open(item.entry)), observations_(observed_) {
        const std::vector<State> states = track(model);
        const size_t steps = std::min(cloud_window_steps, states.size() - 1);
        const size_t first = std::min(hardest_ - std::min(hardest_, lead_in), states.size() - 1 - steps);
        start_ = states[first];
        for (size_t step = first; step < first + steps; ++step) {
            observed_.read_forcing(step, forcings_.emplace_back());
            points_ += clouds_.emplace_back(observations_.cloud(step + 1)).size();
        }
    }

    /// The pseudo-Huber loss: the square of a residual grows quadratically in a gap within the noise, linearly beyond.
    Eigen::VectorXf residuals(const Model& model) const {
        const float scale = 0.2F * observed_.scene().spacing, unit = scale * std::sqrt(static_cast<float>(points_));
        const auto springs = make_learned_stepper(model, observed_.scene(), predictor_only);
        SideKeeper sides(observed_.scene());
        State state = start_;
        std::vector<float> errors;
        errors.reserve(points_);
        for (size_t step = 0; step < clouds_.size(); ++step) {
            const State before = state;
            springs->advance(forcings_[step], state);
            const Gaps gaps = observations_.surface().match(state.position, clouds_[step]);
            for (const Gaps::Point& point : gaps.points)
                errors.push_back(point.gap / unit / std::sqrt(1 + std::hypot(1.0F, point.gap / scale)));
            follow_rigidly(observed_.scene(), gaps, state);
            sides.apply(forcings_[step], before, state);
        }
        return as_vector(errors);
    }

private:
    /// The states up to where the springs diverge, if they do. Sets `hardest_`, the step of the strongest loading.
    std::vector<State> track(const Model& model) {
        const Scene& scene = observed_.scene();
        const auto springs = make_learned_stepper(model, scene, predictor_only);
        SideKeeper sides(scene);
        std::vector<State> states(1);
        observed_.read(0, states[0]);
        Forcing forcing;
        float most = 0;
        for (size_t step = 0; step + 1 < std::min(observed_.frames(), most_frames); ++step) {
            State state = states.back();
            observed_.read_forcing(step, forcing);
            springs->advance(forcing, state);
            if (!std::ranges::all_of(state.position, is_finite)) break;
            // Neither free fall nor rest says much about the springs.
            float from_fall = 0, from_rest = 0;
            for (size_t i = 0; i < state.size(); ++i) {
                const Vec3 change = state.velocity[i] - states.back().velocity[i];
                from_fall += squared_norm(change - static_cast<float>(scene.dt) * scene.gravity);
                from_rest += squared_norm(change);
            }
            if (std::min(from_fall, from_rest) > most)
                std::tie(most, hardest_) = std::pair(std::min(from_fall, from_rest), step);
            follow_rigidly(scene, observations_.surface().match(state.position, observations_.cloud(step + 1)), state);
            sides.apply(forcing, states.back(), state);
            states.push_back(std::move(state));
        }
        return states;
    }

    StoredTrajectory observed_;
    Observations observations_;
    size_t hardest_ = 0, points_ = 0;
    State start_;
    std::vector<Forcing> forcings_;
    std::vector<std::vector<Vec3>> clouds_;
};

}  // namespace

std::vector<FittingWindow> particle_windows(const TrainingData& data, const Model& model, size_t most_particles) {
    std::vector<FittingWindow> windows;
    Random random{0x5f};
    for (size_t tries = 0, particles = 0; tries < most_tries && particles < most_particles; ++tries) {
        const StoredTrajectory truth = data.train()[random.below(data.train().size())].open();
        if (truth.scene().topology.empty()) continue;
        const size_t steps = std::min(particle_window_steps, truth.frames() - 1 - truth.start());
        TrueWindow window{truth.scene(), {}, {}, std::vector<Forcing>(steps)}, best;
        double most = -1;
        for (size_t candidate = 0; candidate < candidates; ++candidate) {
            throw_if_interrupted();
            const size_t first = truth.start() + random.below(truth.frames() - steps - truth.start());
            read_whole(truth, first, window.start);
            truth.read(first + steps, window.end);
            for (size_t k = 0; k < steps; ++k) truth.read_forcing(first + k, window.forcings[k]);
            if (const double error = residuals(model, window).norm(); error > most || candidate == 0)
                std::tie(most, best) = std::pair(error, window);
        }
        trim_boundary(best, 2 * model.scales.boundary_radius);
        windows.emplace_back([best](const Model& tried) { return residuals(tried, best); });
        particles += truth.scene().size();
    }
    return windows;
}

std::vector<FittingWindow> cloud_windows(const TrainingData& data, const Model& model, size_t most_particles) {
    std::vector<const TrainingData::Item*> left, chosen;
    std::ranges::transform(data.train(), std::back_inserter(left), [](const auto& item) { return &item; });
    Random random{0x5f};
    for (size_t particles = 0; !left.empty() && chosen.size() < most_windows && particles < most_particles;
         left.pop_back()) {
        std::swap(left[random.below(left.size())], left.back());
        if (!left.back()->open().scene().topology.empty())
            particles += chosen.emplace_back(left.back())->entry.particles;
    }
    std::vector<FittingWindow> windows(chosen.size());
    parallel_for(chosen.size(), [&](size_t k, size_t) {
        windows[k] = [window = std::make_shared<const CloudWindow>(*chosen[k], model)](const Model& tried) {
            return window->residuals(tried);
        };
    });
    return windows;
}

}  // namespace mote
