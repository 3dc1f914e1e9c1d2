#include "learn/calibration.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "learn/episode.hpp"
#include "model/features.hpp"
#include "model/fit.hpp"

namespace mote {
namespace {

constexpr size_t sampled_trajectories = 48, sampled_steps = 8;

std::vector<AttributeRange> ranges_for(const std::vector<Attribute>& attributes) {
    std::vector<AttributeRange> ranges;
    ranges.reserve(attributes.size());
    for (const Attribute& attribute : attributes) ranges.push_back({attribute.name, attribute.unit, {}});
    return ranges;
}

void widen(std::vector<AttributeRange>& ranges, const std::vector<Attribute>& attributes, const std::string& label,
           const std::string& first) {
    for (const Attribute& attribute : attributes) {
        const auto known = std::ranges::find(ranges, attribute.name, &AttributeRange::name);
        if (known == ranges.end()) {
            throw Error(Fault::input,
                        fmt::format("{}: has an attribute '{}' that {} lacks", label, attribute.name, first),
                        "give every training trajectory the same attributes");
        }
        for (const float value : attribute.values) known->range.include(value);
    }
}

void include_scene(Domain& domain, const Trajectory& trajectory, const std::string& first) {
    const Scene& scene = trajectory.scene();
    widen(domain.attributes, scene.attributes, trajectory.label(), first);
    if (!scene.boundary.empty()) {
        if (!std::exchange(domain.saw_boundary, true)) {
            domain.boundary_attributes = ranges_for(scene.boundary.attributes);
        }
        widen(domain.boundary_attributes, scene.boundary.attributes, trajectory.label(), "an earlier boundary");
    }
    domain.spacing.include(scene.spacing);
    domain.gravity.include(norm(scene.gravity));
    domain.saw_prescribed = domain.saw_prescribed || !scene.prescribed.empty();
    (scene.topology.empty() ? domain.saw_no_topology : domain.saw_topology) = true;
    (trajectory.start() == 0 ? domain.saw_true_velocity : domain.saw_derived_velocity) = true;
}

void include_frames(Domain& domain, const Trajectory& trajectory) {
    State state;
    Forcing forcing;
    for (size_t frame = 0; frame < trajectory.frames(); ++frame) {
        trajectory.read(frame, state);
        trajectory.read_forcing(frame, forcing);
        for (const Vec3& velocity : state.velocity) domain.speed.include(norm(velocity));
    }
    domain.saw_force = domain.saw_force || !forcing.force.empty();
}

/// Calls visit(trajectory, steps) for trajectories spread over the training split, with steps spread over each.
template <class Visit>
void sample_steps(const TrainingData& data, const Visit& visit) {
    const size_t count = std::min(sampled_trajectories, data.train().size());
    Random random{0xca1};
    for (size_t k = 0; k < count; ++k) {
        const StoredTrajectory trajectory = data.train()[k * data.train().size() / count].open();
        const size_t available = trajectory.frames() - 1 - trajectory.start();
        const size_t taken = std::min(available, sampled_steps * sampled_trajectories / count);
        std::vector<size_t> steps(taken);
        for (size_t i = 0; i < taken; ++i) {
            steps[i] = trajectory.start() + (i * available + random.below(available)) / taken;
        }
        visit(trajectory, steps);
    }
}

struct Mean {
    double sum = 0, count = 0;

    void add(double value) {
        sum += value;
        ++count;
    }
    double value() const { return count > 0 ? sum / count : 0; }
    float root() const { return static_cast<float>(std::sqrt(value())); }
};

/// What the predictor misses: dv, and dx over dt.
struct Residuals {
    Mean speed, acceleration, dv, dx, product;

    void add(const Trajectory& trajectory, size_t step) {
        const Scene& scene = trajectory.scene();
        State state, next;
        Forcing forcing;
        trajectory.read(step, state);
        trajectory.read(step + 1, next);
        trajectory.read_forcing(step, forcing);
        predict(scene, forcing, state);
        for (size_t i = 0; i < state.size(); ++i) {
            if (scene.is_prescribed(i)) continue;
            const Vec3 v = next.velocity[i] - state.velocity[i];
            const Vec3 x = (next.position[i] - state.position[i]) / static_cast<float>(scene.dt);
            speed.add(squared_norm(next.velocity[i]));
            acceleration.add(squared_norm(external_acceleration(scene, forcing, i)));
            dv.add(squared_norm(v));
            dx.add(squared_norm(x));
            product.add(dot(v, x));
        }
    }
};

/// Adds the least gap between a free particle and a wall in a frame.
void add_least_gap(const Trajectory& trajectory, size_t step, float radius, Walls& walls, std::vector<float>& gaps) {
    const Scene& scene = trajectory.scene();
    State state;
    Forcing forcing;
    trajectory.read(step + 1, state);
    trajectory.read_forcing(step, forcing);
    if (scene.boundary_moves) walls.build(forcing.boundary, radius, scene.dimension);
    std::vector<uint32_t> found;
    float least = INFINITY;
    for (size_t i = 0; i < state.size(); ++i) {
        const auto gap = scene.is_prescribed(i) ? std::nullopt : walls.gap(state.position[i], found);
        if (gap) least = std::min(least, gap->distance);
    }
    if (least < INFINITY) gaps.push_back(least);
}

float quantile(std::vector<float> values, double fraction, float otherwise) {
    if (values.empty()) return otherwise;
    std::ranges::sort(values);
    return values[static_cast<size_t>(fraction * static_cast<double>(values.size() - 1))];
}

Scales measure_scales(const TrainingData& data, const Domain& domain, const ModelSpec& spec) {
    Residuals residuals;
    std::vector<float> spacings, pitches, gaps;
    float longest_edge = 0;
    sample_steps(data, [&](const Trajectory& trajectory, const std::vector<size_t>& steps) {
        const Scene& scene = trajectory.scene();
        spacings.push_back(scene.spacing);
        if (!scene.boundary.empty()) {
            pitches.push_back(
                std::pow(quantile(scene.boundary.area, 0.5, 0), 1.0F / static_cast<float>(scene.dimension - 1)));
        }
        for (const Edge edge : scene.topology.edges) {
            longest_edge = std::max(longest_edge, scene.topology.rest_length(edge));
        }
        Walls walls;
        walls.build(scene.boundary, 2 * scene.spacing, scene.dimension);
        for (const size_t step : steps) {
            residuals.add(trajectory, step);
            add_least_gap(trajectory, step, 2 * scene.spacing, walls, gaps);
        }
    });

    Scales scales;
    const float spacing = quantile(spacings, 0.5, 1), slowest = 1e-6F * spacing / static_cast<float>(domain.dt);
    scales.radius = static_cast<float>(spec.radius) * spacing;
    scales.boundary_radius = std::max(scales.radius, 2.5F * quantile(pitches, 0.5, 0));
    scales.rest_radius = longest_edge > 0 ? 1.5F * longest_edge : scales.radius;
    scales.velocity = std::max(residuals.speed.root(), slowest);
    scales.residual = std::max(residuals.dv.root(), 1e-3F * scales.velocity);
    scales.acceleration = std::max(residuals.acceleration.root(), scales.residual / static_cast<float>(domain.dt));
    if (const double dv = residuals.dv.value(); dv > 0) {
        const double lag = std::clamp(residuals.product.value() / dv, 0.0, 1.0);
        const double rest = residuals.dx.value() - 2 * lag * residuals.product.value() + lag * lag * dv;
        scales.lag = static_cast<float>(lag);
        scales.drift = std::max(static_cast<float>(std::sqrt(std::max(rest, 0.0))) / scales.residual, 0.1F);
    }
    // Projection must not fight the data: it acts only where true particles hardly ever are.
    scales.clearance = std::clamp(quantile(gaps, 0.1, 0), -spacing, spacing / 2);
    return scales;
}

/// Scales each input to about unit size. One that is always zero gets the scale zero: its weights never train, and
/// would otherwise answer at random when a later scene sets it.
void measure_input_scales(const TrainingData& data, const Recipe& recipe, Model& model) {
    constexpr size_t most_rows = 64;
    std::array<std::vector<Mean>, branch_count> squares;
    std::array<MatrixBuffer, branch_count> buffers;
    for (size_t b = 0; b < branch_count; ++b) {
        if (const auto& branch = model.table.branches[b]) squares[b].resize(model.weights[branch->scale].size());
        buffers[b] = MatrixBuffer(most_rows, squares[b].size());
    }
    Random random{recipe.seed, 0x5ca1e};
    sample_steps(data, [&](const Trajectory& trajectory, const std::vector<size_t>& steps) {
        const SceneGeometry geometry(model, trajectory.scene());
        FeatureBuilder builder(geometry);
        StepGeometry step(geometry);
        State state;
        Forcing forcing;
        for (const size_t frame : steps) {
            trajectory.read(frame, state);
            trajectory.read_forcing(frame, forcing);
            add_noise(model, trajectory.scene(), recipe, random, state);
            step.update(state, forcing, training_view(trajectory.scene(), recipe, random));
            const size_t count = std::min(most_rows, state.size());
            FeatureRows rows;
            for (size_t b = 0; b < branch_count; ++b) {
                if (!squares[b].empty()) rows[b] = buffers[b].view(count, squares[b].size());
            }
            builder.fill(step, random.below(state.size() - count + 1), rows);
            for (size_t b = 0; b < branch_count; ++b) {
                for (size_t k = 0; k < rows[b].rows * rows[b].cols; ++k) {
                    squares[b][k % rows[b].cols].add(rows[b].data[k] * rows[b].data[k]);
                }
            }
        }
    });
    // A sample can miss the few particles that are prescribed or carry a rare attribute value; the survey has not.
    std::vector<Mean>& own = squares[own_branch];
    if (model.domain.saw_prescribed) own[motion_features] = {1, 1};
    for (size_t k = 0; k < model.domain.attributes.size(); ++k) {
        const AttributeRange& attribute = model.domain.attributes[k];
        own[motion_features + 2 + k] = {attribute.normalize(static_cast<float>(attribute.range.high)) / 3, 1};
    }
    for (size_t b = 0; b < branch_count; ++b) {
        const auto& branch = model.table.branches[b];
        for (size_t k = 0; branch && k < squares[b].size(); ++k) {
            const double square = squares[b][k].value();
            model.weights[branch->scale][k] = square < 1e-12 ? 0 : static_cast<float>(1 / std::sqrt(square + 0.04));
        }
    }
}

}  // namespace

Domain survey(const TrainingData& data, std::set<std::string>& notes) {
    const StoredTrajectory first = data.train().front().open();
    Domain domain;
    domain.dt = first.scene().dt;
    domain.units = first.scene().units;
    domain.dimension = first.scene().dimension;
    domain.attributes = ranges_for(first.scene().attributes);
    for (const TrainingData::Item& item : data.train()) {
        const StoredTrajectory trajectory = item.open();
        notes.insert(trajectory.notes().begin(), trajectory.notes().end());
        include_scene(domain, trajectory, first.label());
        require_fit(domain, trajectory, first.label());
        include_frames(domain, trajectory);
    }
    for (const TrainingData::Item& item : data.valid()) {
        const StoredTrajectory trajectory = item.open();
        require_fit(domain, trajectory, first.label());
        Domain unused;
        include_frames(unused, trajectory);
    }
    return domain;
}

Model calibrated_model(const TrainingData& data, const Domain& domain, const Recipe& recipe) {
    Model model(recipe.spec, measure_scales(data, domain, recipe.spec), domain);
    measure_input_scales(data, recipe, model);
    model.initialize(recipe.seed);
    return model;
}

}  // namespace mote
