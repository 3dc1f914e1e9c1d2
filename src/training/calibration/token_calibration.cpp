#include "training/calibration/token_calibration.hpp"

#include "core/images.hpp"
#include "core/interrupt.hpp"
#include "geometry/point_clouds/points.hpp"
#include "simulator/step/strides.hpp"
#include "simulator/tokens/corrector.hpp"
#include "training/calibration/sampled_steps.hpp"

namespace mote {

void sample_token_steps(const TrainingData& data, const Model& model,
                        const std::function<void(const TokenGeometry&, const State&)>& visit) {
    sample_steps(data, 1, [&](const Trajectory& trajectory, const std::vector<size_t>& frames) {
        const TokenScene setting(model, trajectory.scene());
        TokenGeometry step(setting);
        State state, next;
        Forcing forcing;
        std::vector<float> scratch;
        for (const size_t frame : frames) {
            throw_if_interrupted();
            read_whole(trajectory, frame, state);
            trajectory.read_forcing(frame, forcing);
            const size_t stride =
                std::min(setting.stride_for(setting.longest_step(state, forcing, setting.token_size(), scratch)).frames,
                         trajectory.frames() - 1 - frame);
            trajectory.read(frame + stride, next);
            read_stride_forcing(trajectory, frame, stride, forcing);
            step.predict(state, forcing, {stride, 1});
            step.find_tokens(canonical_view(trajectory.scene()), setting.token_size());
            move_near(trajectory.scene().box, step.predicted().position, next.position);
            visit(step, next);
        }
    });
}

void measure_standoff(const TrainingData& data, ModelOutline& model) {
    constexpr float first_layer = 0.9F;  // spacings
    std::vector<float> least, resting;
    sample_wall_gaps(data, 1, [&](const Scene& scene, const State&, const Walls&, const std::vector<float>& gaps) {
        if (!gaps.empty()) least.push_back(std::ranges::min(gaps) / scene.spacing);
        for (const float gap : gaps) {
            if (gap < first_layer * scene.spacing) resting.push_back(gap / scene.spacing);
        }
    });
    if (resting.empty()) return;
    const auto spacing = static_cast<float>(model.domain.reference.spacing);
    model.scales.clearance = spacing * std::clamp(quantile_of(least, 0.1), -1.0F, 0.5F);
    model.scales.standoff = std::max(spacing * quantile_of(resting, 0.5), model.scales.clearance);
}

Model measure_tokens(const TrainingData& data, const Domain& domain, const ModelSpec& spec) {
    Model model(spec, {.radius = static_cast<float>(spec.token_size * domain.reference.spacing)}, domain);
    measure_standoff(data, model);
    double speeds = 0, accelerations = 0, residuals = 0, count = 0;
    std::vector<float> masses;
    sample_token_steps(data, model, [&](const TokenGeometry& step, const State& next) {
        const Similarity similarity(domain, step.scene());
        for (size_t i = 0; i < step.size(); ++i) {
            if (step.scene().is_prescribed(i)) continue;
            speeds += squared_norm(next.velocity[i]) / std::pow(similarity.speed(), 2);
            residuals +=
                squared_norm(next.velocity[i] - step.predicted().velocity[i]) / std::pow(similarity.speed(), 2);
            accelerations += squared_norm(step.acceleration(i)) / std::pow(similarity.acceleration(), 2);
            ++count;
        }
        TokenCorrector tokens(step, false);
        tokens.pool();
        for (size_t token = 0; token < tokens.size(); ++token) masses.push_back(tokens.mass(token));
    });
    Scales& scales = model.scales;
    const auto root_mean = [&](double sum) { return static_cast<float>(std::sqrt(sum / std::max(count, 1.0))); };
    const auto dt = static_cast<float>(domain.dt);
    scales.velocity = std::max(root_mean(speeds), 1e-6F * scales.radius / dt);
    scales.residual = std::max(root_mean(residuals), 1e-3F * scales.velocity);
    scales.acceleration = std::max(root_mean(accelerations), 1e-3F * scales.residual / dt);
    scales.density_ceiling = masses.empty() ? 1 : std::max(quantile_of(masses, 0.98), 1.0F);
    return model;
}

}  // namespace mote
