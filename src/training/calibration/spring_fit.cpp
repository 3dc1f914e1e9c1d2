#include "training/calibration/spring_fit.hpp"

#include <ceres/tiny_solver.h>

#include <Eigen/Eigenvalues>

#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "physics/springs/spring_net.hpp"
#include "training/calibration/fitting_windows.hpp"

namespace mote {
namespace {

constexpr size_t most_particles = 30'000;

/// The sum of the norms of the windows' residuals, as a function of the model's spring coefficients, in the form that
/// Ceres' TinySolver takes. Dividing each window's residuals by the root of their norm makes that a sum of squares.
class SpringLoss {
public:
    using Scalar = double;
    static constexpr int NUM_RESIDUALS = Eigen::Dynamic, NUM_PARAMETERS = Eigen::Dynamic;  // NOLINT(*-naming)

    SpringLoss(Model& model, std::vector<FittingWindow> windows, bool noisy)
        : model_(model), windows_(std::move(windows)), noisy_(noisy) {}

    void replace(std::vector<FittingWindow> windows) {
        windows_ = std::move(windows);
        residuals_ = evaluate();
    }

    /// Whether the loss is under this share of the plain predictor's.
    bool beats_plain_predictor(double share) {
        model_.stages.springs = false;
        const double plain = sum_of_norms(evaluate());
        model_.stages.springs = true;
        return value() < share * plain;
    }

    /// Finds each parameter's order of magnitude, by unit steps of its logarithm for as long as they gain 0.2%.
    void coordinate_search() {
        for (size_t k = 0; k < model_.scales.springs.size(); k += coefficients_per_parameter()) {
            const auto improves = [&](float step) {
                std::vector<float> moved = model_.scales.springs;
                moved[k] += step;
                const auto before = std::pair(model_.scales.springs, residuals_);
                move_to(moved);
                if (value() < 0.998 * sum_of_norms(before.second)) return true;
                std::tie(model_.scales.springs, residuals_) = before;
                return false;
            };
            const float step = improves(1) ? 1 : -1;
            for (int moves = step > 0 ? 1 : 0; moves < 8 && improves(step);) ++moves;
        }
    }

    /// On all coefficients together, since stiffness trades against damping. It takes at most this many Jacobians.
    void levenberg_marquardt(int jacobians) {
        if (value() == 0 || value() == HUGE_VAL) return;
        jacobians_left_ = jacobians;
        ceres::TinySolver<SpringLoss> solver;
        solver.options = {.max_num_iterations = 3 * jacobians + 4,
                          .parameter_tolerance = 1e-3,
                          .function_tolerance = 2e-4 * value(),
                          .initial_trust_region_radius = 1000};
        Eigen::VectorXd x = coefficients().cast<double>();
        solver.Solve(*this, &x);
        move_to({x.begin(), x.end()});
    }

    int NumParameters() const { return static_cast<int>(model_.scales.springs.size()); }
    int NumResiduals() const { return static_cast<int>(weighted(residuals_).size()); }

    /// Once the Jacobians are spent, the next is zero, which ends the solve.
    bool operator()(const double* x, double* residuals, double* jacobian_data) const {
        constexpr double scale = 0.7;     // rough contacts overstate the curvature, so a full step falls short
        constexpr double damping = 0.01;  // times the loss; Ceres' own would not hold back a weak coefficient
        move_to({x, x + NumParameters()});
        const Eigen::VectorXd here = weighted(residuals_);
        std::ranges::copy(here, residuals);
        if (jacobian_data == nullptr) return true;
        auto jacobian = Eigen::MatrixXd::Map(jacobian_data, here.size(), NumParameters());
        jacobian.setZero();
        if (jacobians_left_-- <= 0 || axes_.size() == 0) return true;
        const Eigen::MatrixXd slopes = differences(here);
        jacobian = scale * slopes.lazyProduct(axes_.transpose());
        jacobian.bottomRows(NumParameters()).diagonal().setConstant(scale * std::sqrt(damping * value()));
        if (noisy_) align_axes(slopes);
        return true;
    }

private:
    using WindowResiduals = std::vector<Eigen::VectorXf>;

    static double sum_of_norms(const WindowResiduals& all) {
        double total = 0;
        for (const Eigen::VectorXf& residuals : all) total += residuals.norm();
        return std::isfinite(total) ? total : HUGE_VAL;
    }

    double value() const { return sum_of_norms(residuals_); }
    Eigen::Map<Eigen::VectorXf> coefficients() const { return {model_.scales.springs.data(), NumParameters()}; }
    size_t coefficients_per_parameter() const { return model_.scales.springs.size() / spring_parameters; }

    WindowResiduals evaluate() const {
        WindowResiduals all(windows_.size());
        parallel_for(all.size(), [&](size_t k, size_t) {
            throw_if_interrupted();
            all[k] = windows_[k](model_);
        });
        return all;
    }

    void move_to(const std::vector<float>& point) const {
        if (std::exchange(model_.scales.springs, point) != point) residuals_ = evaluate();
    }

    /// In one column, with the weights of the present coefficients, and then a zero for each coefficient's damping.
    Eigen::VectorXd weighted(const WindowResiduals& all) const {
        const double floor = 1e-3 * value() / static_cast<double>(all.size());
        std::vector<double> column;
        for (size_t k = 0; k < all.size(); ++k) {
            const double weight = floor == HUGE_VAL ? NAN : 1 / std::sqrt(residuals_[k].norm() + floor);
            for (const float residual : all[k]) column.push_back(weight * residual);
        }
        column.resize(column.size() + model_.scales.springs.size());
        return Eigen::VectorXd::Map(column.data(), std::ssize(column));
    }

    /// Forward differences along the axes, at fixed weights: this is iteratively reweighted least squares.
    Eigen::MatrixXd differences(const Eigen::VectorXd& here) const {
        Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(here.size(), axes_.cols());
        const std::vector<float> before = model_.scales.springs;
        const auto group = static_cast<Eigen::Index>(axes_.isIdentity() ? coefficients_per_parameter() : 1);
        for (Eigen::Index k = 0; k < axes_.cols(); ++k) {
            // A parameter that does nothing, as bending in a solid, has no slopes in the attributes to try.
            if (k % group > 0 && slopes.col(k - k % group).isZero(0)) continue;
            coefficients() += (steps_[k] * axes_.col(k)).cast<float>();
            const Eigen::ArrayXd slope = (weighted(evaluate()) - here) / steps_[k];
            slopes.col(k) = slope.isFinite().select(slope, 0);
            model_.scales.springs = before;
        }
        return slopes;
    }

    /// In noisy data, the errors of differences across a narrow valley hide the slope along it. So the next are taken
    /// along the eigenvectors of the curvature, with longer steps where that is low.
    void align_axes(const Eigen::MatrixXd& slopes) const {
        const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> modes(slopes.transpose().lazyProduct(slopes) / value());
        const Eigen::Index rank = (modes.eigenvalues().array() > 1e-9).count();
        axes_ = axes_.lazyProduct(modes.eigenvectors().rightCols(rank)).eval();
        steps_ = (0.01 / modes.eigenvalues().tail(rank).array()).sqrt().max(0.05).min(0.4);
    }

    Model& model_;
    std::vector<FittingWindow> windows_;
    bool noisy_;
    mutable WindowResiduals residuals_ = evaluate();  ///< at the model's coefficients
    mutable int jacobians_left_ = 0;
    mutable Eigen::MatrixXd axes_ = Eigen::MatrixXd::Identity(NumParameters(), NumParameters());  ///< as columns
    mutable Eigen::VectorXd steps_ = Eigen::VectorXd::Constant(NumParameters(), 0.1);
};

std::vector<float> first_guess(const Domain& domain) {
    const size_t stride = domain.attributes.size() + 1;
    std::vector<float> coefficients(spring_parameters * stride);
    coefficients[spring_stiffness * stride] = 3;
    coefficients[spring_damping * stride] = -1.5F;
    coefficients[spring_bending * stride] = -5;
    coefficients[spring_friction * stride] = -0.7F;
    coefficients[spring_bulk * stride] = 1;
    coefficients[spring_standoff * stride] = -4;
    return coefficients;
}

/// Each returns whether the springs clearly beat the plain predictor.
bool fit_to_particles(const TrainingData& data, Model& model) {
    Model plain = model;
    plain.stages.springs = false;
    SpringLoss loss(model, particle_windows(data, plain, most_particles), false);
    loss.coordinate_search();
    loss.levenberg_marquardt(8);
    return loss.beats_plain_predictor(0.7);
}

/// The starts of the windows depend on the springs, so they are found again as those improve. Noise makes up most of
/// the loss of good springs, so a small gain counts.
bool fit_to_clouds(const TrainingData& data, Model& model) {
    SpringLoss loss(model, cloud_windows(data, model, most_particles / 5), true);
    loss.coordinate_search();
    loss.replace(cloud_windows(data, model, most_particles / 5));
    loss.levenberg_marquardt(3);
    loss.replace(cloud_windows(data, model, most_particles / 2));
    loss.levenberg_marquardt(2);
    return loss.beats_plain_predictor(0.9);
}

}  // namespace

void fit_springs(const TrainingData& data, Model& model) {
    const bool fresh = !std::exchange(model.stages.springs, true);
    if (fresh) model.scales.springs = first_guess(model.domain);
    const bool useful = data.observed() ? fit_to_clouds(data, model) : fit_to_particles(data, model);
    if (useful || !fresh) return;
    model.stages.springs = false;
    model.scales.springs.clear();
}

}  // namespace mote
