#include "training/calibration/spring_fit.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "physics/springs/spring_net.hpp"
#include "training/calibration/fitting_windows.hpp"

namespace mote {
namespace {

constexpr size_t most_particles = 30'000, most_iterations = 8;

/// Minimises the sum of the norms of the windows' residuals over the spring coefficients. Ceres does not serve here:
/// with plain differences it found the stiffness of noisy clouds 14% too high, and adapting it takes as much code.
class SpringFit {
public:
    /// A change must lower the sum by the share `least_gain`.
    SpringFit(Model& model, std::vector<FittingWindow> windows, double least_gain)
        : model_(model), windows_(std::move(windows)), least_gain_(least_gain), best_(residuals()) {}

    double least() const { return sum(best_); }

    /// The plain predictor's loss.
    double without_springs() {
        model_.stages.springs = false;
        const double plain = sum(residuals());
        model_.stages.springs = true;
        return plain;
    }

    /// Finds the order of magnitude of each parameter.
    void coordinate_search() {
        for (size_t k = 0; k < model_.scales.springs.size(); k += model_.scales.springs.size() / spring_parameters) {
            if (!line_search(k, 1)) line_search(k, -1);
        }
    }

    void levenberg_marquardt(size_t steps) {
        while (steps-- > 0 && iterate()) {
        }
    }

    /// In noisy data a valley is lost in the errors of differences across it. So after each step, this turns the
    /// differences to the axes of the curvature, and lengthens those along which it is low.
    void levenberg_marquardt_in_noise(size_t steps) {
        while (steps-- > 0) {
            iterate();
            const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> parts(curvature_ / least());
            const Eigen::Index live = (parts.eigenvalues().array() > 1e-9).count();
            if (live == 0) return;
            axes_ = axes_.lazyProduct(parts.eigenvectors().rightCols(live)).eval();
            difference_steps_ = (0.01 / parts.eigenvalues().tail(live).array()).sqrt().max(0.05).min(0.4).cast<float>();
        }
    }

    void replace(std::vector<FittingWindow> windows) {
        windows_ = std::move(windows);
        best_ = residuals();
    }

private:
    using Residuals = std::vector<Eigen::VectorXf>;

    /// The residuals one difference step away along each axis.
    std::vector<Residuals> probe() {
        std::vector<Residuals> perturbed;
        perturbed.reserve(static_cast<size_t>(axes_.cols()));
        const std::vector<float> before = model_.scales.springs;
        const size_t stride = axes_.isIdentity() ? before.size() / spring_parameters : 1;
        for (Eigen::Index k = 0; k < axes_.cols(); ++k) {
            coefficients() += difference_steps_[k] * axes_.col(k).cast<float>();
            // A parameter that does nothing, as bending in a solid, has no slopes to try.
            const bool idle = perturbed.size() % stride > 0 && perturbed[perturbed.size() / stride * stride] == best_;
            perturbed.push_back(idle ? best_ : residuals());
            model_.scales.springs = before;
        }
        return perturbed;
    }

    Eigen::Map<Eigen::VectorXf> coefficients() { return {model_.scales.springs.data(), size()}; }

    /// Moves one value on by `stride` for as long as that helps. Returns whether it did.
    bool line_search(size_t which, float stride) {
        Eigen::VectorXd change = Eigen::VectorXd::Zero(size());
        change[static_cast<Eigen::Index>(which)] = stride;
        size_t moves = 0;
        while (moves < 8 && attempt(change)) ++moves;
        return moves > 0;
    }

    /// A Levenberg-Marquardt step on all values, which follows the narrow valleys where stiffness trades against
    /// damping. Weighting each window by its inverse norm, as in IRLS, lowers the sum of the norms.
    bool iterate() {
        const std::vector<Residuals> perturbed = probe();
        const Eigen::Index count = axes_.cols();
        curvature_ = Eigen::MatrixXd::Zero(count, count);
        Eigen::VectorXd slope = Eigen::VectorXd::Zero(count);
        for (size_t s = 0; s < best_.size(); ++s) {
            Eigen::MatrixXd jacobian(best_[s].size(), count);
            for (Eigen::Index k = 0; k < count; ++k) {
                jacobian.col(k) =
                    ((perturbed[static_cast<size_t>(k)][s] - best_[s]) / difference_steps_[k]).cast<double>();
            }
            if (!jacobian.allFinite()) continue;
            const double weight = 1 / (best_[s].norm() + 1e-3 * least() / static_cast<double>(best_.size()));
            curvature_ += weight * jacobian.transpose().lazyProduct(jacobian);
            slope += weight * jacobian.transpose().lazyProduct(best_[s].cast<double>());
        }
        for (const double damping : {0.003, 0.03, 0.3}) {
            const Eigen::MatrixXd damped = curvature_ + damping * least() * Eigen::MatrixXd::Identity(count, count);
            const Eigen::VectorXd change = -axes_.lazyProduct(damped.llt().solve(slope));
            if (!attempt(change)) continue;
            attempt(change);  // rough contacts overstate the curvature, so a step often falls short
            return true;
        }
        return false;
    }

    Eigen::Index size() const { return static_cast<Eigen::Index>(model_.scales.springs.size()); }

    Residuals residuals() const {
        Residuals all(windows_.size());
        parallel_for(all.size(), [&](size_t s, size_t) {
            throw_if_interrupted();
            all[s] = windows_[s](model_);
        });
        return all;
    }

    static double sum(const Residuals& all) {
        double total = 0;
        for (const Eigen::VectorXf& errors : all) total += errors.norm();
        return std::isfinite(total) ? total : HUGE_VAL;
    }

    /// Keeps the change if it clearly helps.
    bool attempt(const Eigen::VectorXd& change) {
        const std::vector<float> before = model_.scales.springs;
        coefficients() += change.cast<float>();
        Residuals now = change.allFinite() ? residuals() : best_;
        if (sum(now) < (1 - least_gain_) * least()) {
            best_ = std::move(now);
            return true;
        }
        model_.scales.springs = before;
        return false;
    }

    Model& model_;
    std::vector<FittingWindow> windows_;
    double least_gain_;
    Residuals best_;
    Eigen::MatrixXd axes_ = Eigen::MatrixXd::Identity(size(), size());  ///< columns along which slopes are taken
    Eigen::VectorXf difference_steps_ = Eigen::VectorXf::Constant(size(), 0.1F);
    Eigen::MatrixXd curvature_;  ///< along those axes, in the last iteration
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
    SpringFit search(model, particle_windows(data, plain, most_particles), 0.002);
    search.coordinate_search();
    search.levenberg_marquardt(most_iterations);
    return search.least() < 0.7 * search.without_springs();
}

/// The starts of the windows depend on the springs, so they are found again as those improve. Noise makes up most of
/// the loss of good springs, so small gains count.
bool fit_to_clouds(const TrainingData& data, Model& model) {
    SpringFit(model, cloud_windows(data, model, most_particles / 5), 0.002).coordinate_search();
    SpringFit search(model, cloud_windows(data, model, most_particles / 5), 2e-4);
    search.levenberg_marquardt_in_noise(3);
    search.replace(cloud_windows(data, model, most_particles / 2));
    search.levenberg_marquardt_in_noise(2);
    return search.least() < 0.9 * search.without_springs();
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
