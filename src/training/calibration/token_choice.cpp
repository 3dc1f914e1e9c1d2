#include "training/calibration/token_choice.hpp"

#include <fmt/format.h>

#include <Eigen/Dense>

#include "core/error.hpp"
#include "core/images.hpp"
#include "core/interrupt.hpp"
#include "simulator/model/compatibility.hpp"
#include "simulator/tokens/grid.hpp"
#include "simulator/tokens/token_scene.hpp"
#include "training/calibration/calibration.hpp"
#include "training/calibration/sampled_steps.hpp"

namespace mote {
namespace {

constexpr std::array token_sizes{2.2, 2.5, 2.8, 3.2, 3.5};

/// How well tokens of one size follow the flow: each fits an affine velocity to its particles, by their weights.
struct FlowFit {
    /// `unit` is the time to fall through a token, up to a factor.
    void add(const Scene& scene, const State& state, float size, double unit) {
        places.resize(state.size());
        for (size_t i = 0; i < state.size(); ++i) places[i] = (state.position[i] - state.position[0]) / size;
        grid.build(places, {}, scene.dimension, false);
        using Moments = Eigen::Matrix<double, 4, 7>;  // of (1, offset) with itself and with the velocity
        std::vector<Moments> moments(grid.tokens(), Moments::Zero());
        each_share(state,
                   [&](size_t token, double weight, const Eigen::Vector4d& basis, const Eigen::Vector3d& velocity) {
                       moments[token].leftCols<4>() += weight * basis * basis.transpose();
                       moments[token].rightCols<3>() += weight * basis * velocity.transpose();
                   });
        for (Moments& own : moments) {
            const double mass = own(0, 0);
            own.diagonal().tail<3>().array() += 0.01 * mass;
            own.rightCols<3>() = own.leftCols<4>().ldlt().solve(own.rightCols<3>()).eval();
            const Eigen::Matrix3d gradient = own.bottomRightCorner<3, 3>() * unit / size;
            strains += mass * (gradient + gradient.transpose()).squaredNorm() / 4;
        }
        const double per_speed = unit / std::sqrt(size * scene.spacing);
        each_share(
            state, [&](size_t token, double weight, const Eigen::Vector4d& basis, const Eigen::Vector3d& velocity) {
                missed +=
                    weight * (per_speed * (velocity - moments[token].rightCols<3>().transpose() * basis)).squaredNorm();
                speeds += weight * (per_speed * velocity).squaredNorm();
            });
        particles += static_cast<double>(state.size());
    }

    template <class Visit>
    void each_share(const State& state, const Visit& visit) const {
        for (const TokenGrid::Cell& cell : grid.cells()) {
            for (size_t part = 0; part < cell.count * TokenGrid::corners; ++part) {
                const size_t i = grid.point(cell.first + part / TokenGrid::corners), corner = part % TokenGrid::corners;
                const Vec3 at = grid.fraction(i) - TokenGrid::corner_offset(corner), v = state.velocity[i];
                visit(cell.tokens[corner], (1 - std::abs(at.x)) * (1 - std::abs(at.y)) * (1 - std::abs(at.z)),
                      {1, at.x, at.y, at.z}, {v.x, v.y, v.z});
            }
        }
    }

    /// The share of the speed that the fits miss, and the RMS strain in the time `unit`.
    double loss() const { return speeds > 0 ? std::sqrt(missed / speeds) : 0; }
    double strain() const { return std::sqrt(strains / particles); }

    double missed = 0, speeds = 0, strains = 0, particles = 0;
    TokenGrid grid;
    std::vector<Vec3> places;
};

FlowFit fit_flow(const TrainingData& data, const Domain& reference, double token_size) {
    FlowFit fit;
    State state;
    sample_steps(data, 1, [&](const Trajectory& trajectory, const std::vector<size_t>& frames) {
        const Scene& scene = trajectory.scene();
        const double size = token_size * scene.spacing, unit = std::sqrt(size / Similarity(reference, scene).gravity());
        for (size_t k = 0; k < frames.size(); k += 1 + scene.size() / 1000) {
            throw_if_interrupted();
            trajectory.read(frames[k], state);
            fit.add(scene, state, static_cast<float>(size), unit);
        }
    });
    return fit;
}

/// Why the data cannot have pooled tokens; empty if it can.
std::string obstacle_to_pooling(const TrainingData& data, const Domain& reference, const Recipe& recipe) {
    if (data.observed()) return "the data is of point clouds";
    if (recipe.through_window) return "unroll is \"through\"";
    Domain domain{.dt = reference.dt};
    bool one_scale = true;
    for (const TrainingData::Item& item : data.train()) {
        const StoredTrajectory trajectory = item.open();
        const Scene& scene = trajectory.scene();
        if (!scene.topology.empty()) return "the data has a topology";
        // Before anything searches its neighbours.
        require_compatible({.dt = scene.dt, .units = scene.units, .dimension = scene.dimension}, trajectory, "itself");
        one_scale = one_scale && std::abs(scene.dt / reference.dt - 1) < 1e-4 &&
                    std::abs(scene.spacing / reference.reference.spacing - 1) < 0.3;
        domain.spacing.include(scene.spacing);
        domain.dimension = scene.dimension;
        (trajectory.start() == 0 ? domain.saw_true_velocity : domain.saw_derived_velocity) = true;
    }
    return !recipe.spec.pooled() && one_scale && has_medium(data, domain)
               ? "free bodies feel a force that the data does not state"
               : "";
}

}  // namespace

Domain reference_of(const TrainingData& data) {
    std::vector<Domain> scenes;
    std::vector<double> counts;
    sample_steps(data, 1, [&](const Trajectory& trajectory, const std::vector<size_t>&) {
        const Scene& scene = trajectory.scene();
        const auto is_property = [&](const Attribute& attribute) {
            return dimension_of(attribute.unit, scene).time != 0;
        };
        scenes.push_back({.reference = {scene.spacing, norm(scene.gravity), density_of(scene).value_or(0), 0,
                                        std::ranges::any_of(scene.attributes, is_property)},
                          .dt = scene.dt});
        counts.push_back(static_cast<double>(scene.size()));
    });
    std::ranges::stable_sort(scenes, {},
                             [](const Domain& own) { return std::pair(own.reference.spacing, own.reference.gravity); });
    std::ranges::sort(counts);
    Domain middle = scenes[scenes.size() / 2];
    middle.reference.particles = counts[counts.size() / 2];
    return middle;
}

std::optional<ModelSpec> choose_tokens(const TrainingData& data, const Recipe& recipe, std::string& reason) {
    constexpr double most_loss = 0.25, good_loss = 0.06, step_strain = 0.8, roughness = 7.5, longest_step = 1;
    ModelSpec spec = recipe.spec.pooled() ? recipe.spec : pooled_preset();
    const Domain reference = reference_of(data);
    if (!spec.pooled() && reference.reference.particles < least_pooled_particles) return std::nullopt;
    if (reason = obstacle_to_pooling(data, reference, recipe); !reason.empty()) {
        if (!spec.pooled()) return std::nullopt;
        throw Error(Fault::usage,
                    fmt::format("expected a token_size of 1, since {}, found {}", reason, spec.token_size),
                    "remove token_size from the settings");
    }
    if (!spec.pooled()) {
        if (const double loss = fit_flow(data, reference, token_sizes.front()).loss(); loss > most_loss) {
            reason = fmt::format("pooling would lose {:.0f}% of the particles' speed", 100 * loss);
            return std::nullopt;
        }
        const auto is_good = [&](double size) { return fit_flow(data, reference, size).loss() < good_loss; };
        spec.token_size = *(std::ranges::partition_point(token_sizes.begin() + 1, token_sizes.end(), is_good) - 1);
    }
    const Scene first = data.train().front().open().scene();
    const double frame = first.dt / std::sqrt(spec.token_size * first.spacing / Similarity(reference, first).gravity());
    spec.step = recipe.spec.stride > 1 ? frame * static_cast<double>(recipe.spec.stride) : recipe.spec.step;
    if (spec.step == 0) {
        // A flow that is rough within its tokens changes sooner than its strain shows.
        const FlowFit fit = fit_flow(data, reference, spec.token_size);
        spec.step = std::max(frame, std::min(step_strain / (fit.strain() + roughness * fit.loss()), longest_step));
    }
    spec.stride = 1;
    return spec;
}

}  // namespace mote
