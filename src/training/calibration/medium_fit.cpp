#include "training/calibration/medium_fit.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <utility>

#include "simulator/features/medium.hpp"

namespace mote {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr size_t most_rows = 12'000, least_rows = 24;

/// A term is kept if it takes this share off the error, and more than chance would among so many rows.
constexpr double least_gain = 0.05, chance_gain = 12;

struct DeviationFit {
    VectorXd coefficients;
    double error;  ///< the mean absolute one
};

/// By reweighted least squares. A contact that the frames did not show is an outlier, which this all but ignores.
DeviationFit least_deviations(const MatrixXd& terms, const VectorXd& target, double rounding) {
    VectorXd coefficients = VectorXd::Zero(terms.cols()), weights = VectorXd::Ones(terms.rows());
    for (int round = 0; round < 20 && terms.cols() > 0; ++round) {
        const MatrixXd weighted = weights.asDiagonal() * terms;
        coefficients = (terms.transpose() * weighted).ldlt().solve(weighted.transpose() * target);
        weights = (target - terms * coefficients).cwiseAbs().cwiseMax(rounding).cwiseInverse();
    }
    // The largest tenth is left out, or the outliers would hide a weak force.
    VectorXd errors = (target - terms * coefficients).cwiseAbs();
    std::sort(errors.begin(), errors.end());
    return {coefficients, errors.head(errors.size() * 9 / 10).mean() + rounding};
}

/// Forward selection, so that data without such forces gets exactly none. A fit whose coefficients have a positive
/// product with `forbidden` is passed over.
VectorXd select_terms(const MatrixXd& terms, const VectorXd& target, double rounding, const VectorXd& forbidden) {
    std::vector<Eigen::Index> chosen;
    DeviationFit best = least_deviations(terms(Eigen::placeholders::all, chosen), target, rounding);
    const double needed = 1 - std::max(least_gain, chance_gain / static_cast<double>(terms.rows()));
    for (bool grown = true; grown && best.error > 2 * rounding;) {
        const std::vector<Eigen::Index> before = chosen;
        double to_beat = needed * best.error;
        grown = false;
        for (Eigen::Index column = 0; column < terms.cols(); ++column) {
            if (std::ranges::count(before, column) > 0 || terms.col(column).isZero(0)) continue;
            std::vector<Eigen::Index> trial = before;
            trial.push_back(column);
            const DeviationFit fit = least_deviations(terms(Eigen::placeholders::all, trial), target, rounding);
            if (!(fit.error < to_beat) || forbidden(trial).dot(fit.coefficients) > 0) continue;
            to_beat = 0.99 * fit.error;  // of terms that do as well, the first is the plainer
            best = fit;
            chosen = trial;
            grown = true;
        }
    }
    VectorXd all = VectorXd::Zero(terms.cols());
    all(chosen) = best.coefficients;
    return all;
}

/// The acceleration that each term gives with a coefficient of 1.
std::array<Vec3, medium_terms> medium_basis(Vec3 velocity, Vec3 acceleration, float creep) {
    const float speed = std::sqrt(squared_norm(velocity) + creep * creep);
    return {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}, acceleration, velocity, speed * velocity, velocity / speed};
}

}  // namespace

MediumFit::MediumFit(const Model& model)
    : model_(model), columns_(medium_terms * (model.domain.attributes.size() + 1)) {}

void MediumFit::add(const StepGeometry& step, const State& next) {
    constexpr size_t most_bodies = 16;
    const Scene& scene = step.geometry().scene();
    const Bodies& bodies = step.bodies();
    const ConstMatrix attributes = step.geometry().attributes();
    std::vector<uint8_t> touched(bodies.all().size());
    for (size_t i = 0; i < step.size(); ++i) {
        const auto is_near = [&](Vec3 point) {
            return step.swept_walls().approach(point, point, step.reach().far).has_value();
        };
        uint8_t& touches = touched[bodies.index(i)];
        touches =
            touches != 0 || bodies.of(i).supported || is_near(step.start().position[i]) || is_near(next.position[i])
                ? 1
                : 0;
    }
    // Stray particles may not be as free as they look, so the heaviest bodies are taken.
    std::vector<uint32_t> chosen;
    for (uint32_t b = 0; b < touched.size(); ++b) {
        if (touched[b] == 0) chosen.push_back(b);
    }
    std::ranges::stable_sort(chosen, std::greater(), [&](uint32_t b) { return bodies.all()[b].mass; });
    chosen.resize(std::min(chosen.size(), most_bodies));

    const size_t width = columns_ + 2, axes = static_cast<size_t>(scene.dimension);
    for (const uint32_t b : chosen) {
        if (rows_.size() >= most_rows * width) return;
        rows_.resize(rows_.size() + axes * width);
        double* first = &rows_[rows_.size() - axes * width];
        for (size_t i = 0; i < step.size(); ++i) {
            if (bodies.index(i) != b) continue;
            const double share = scene.mass[i] / bodies.of(i).mass;
            const auto add = [&](size_t column, double factor, Vec3 value) {
                for (size_t axis = 0; axis < axes; ++axis) first[axis * width + column] += share * factor * value[axis];
            };
            const auto basis =
                medium_basis(step.start().velocity[i], step.acceleration(i), medium_creep(model_.scales));
            for (size_t term = 0; term < medium_terms; ++term) {
                for (size_t k = 0; k <= attributes.cols; ++k)
                    add(term * (attributes.cols + 1) + k, k == 0 ? 1 : attributes[i][k - 1], basis[term]);
            }
            add(columns_, 1 / scene.dt, next.velocity[i] - step.predicted().velocity[i]);
            add(columns_ + 1, 1 / (scene.dt * scene.dt), next.position[i] - step.predicted().position[i]);
        }
    }
}

std::optional<std::vector<float>> MediumFit::coefficients() const {
    const auto width = static_cast<Eigen::Index>(columns_), count = std::ssize(rows_) / (width + 2);
    if (std::cmp_less(count, least_rows)) return std::nullopt;
    const MatrixXd table = Eigen::Map<const MatrixXd>(rows_.data(), width + 2, count).transpose();
    // What 32 bits and a solver's substeps leave of a true free fall.
    const Scales& scales = model_.scales;
    const double dt = model_.step(), rounding = 1e-4 * (scales.velocity / dt + scales.acceleration);
    // A thermostat that heats in the data must not speed a body up for ever, so no medium pushes one that is fast.
    VectorXd push = VectorXd::Zero(width);
    const double fast = 2 * std::max<double>(model_.domain.speed.high, scales.velocity);
    const Eigen::Index each = width / medium_terms;
    push[medium_friction * each] = 1;
    push[medium_drag * each] = fast;
    push[medium_quadratic_drag * each] = fast * fast;
    const VectorXd velocity = select_terms(table.leftCols(width), table.col(width), rounding, push);
    // A force that lasts moves the position by half as much. What is left counts only if it is as large as the lag of
    // a backward difference, since the little that a solver's own integrator adds is no physics.
    const VectorXd left = table.col(width + 1) - table.leftCols(width) * velocity / 2;
    const double force = model_.domain.gravity.high > 0 ? model_.domain.gravity.high : scales.acceleration;
    const double position_rounding = 0.07 * force * model_.domain.dt / dt + 1e-4 * scales.radius / (dt * dt);
    const VectorXd position =
        velocity / 2 + select_terms(table.leftCols(width), left, position_rounding, VectorXd::Zero(width));
    if (velocity.isZero(0) && position.isZero(0)) return std::vector<float>();
    std::vector<float> all;
    for (const VectorXd* part : {&velocity, &position}) all.insert(all.end(), part->begin(), part->end());
    return all;
}

}  // namespace mote
