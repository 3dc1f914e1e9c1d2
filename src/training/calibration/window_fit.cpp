#include "training/calibration/window_fit.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <numeric>

#include "core/interrupt.hpp"
#include "core/parallel.hpp"

namespace mote {

WindowFit::WindowFit(Model& model, std::vector<FittingWindow> windows, double least_gain, Attributes attributes)
    : model_(model), least_gain_(least_gain) {
    replace(std::move(windows), std::move(attributes));
    std::vector<size_t> all(model.scales.springs.size());
    std::iota(all.begin(), all.end(), 0);
    move_only(std::move(all));
}

void WindowFit::replace(std::vector<FittingWindow> windows, Attributes attributes) {
    windows_ = std::move(windows);
    attributes_ = std::move(attributes);
    if (std::ranges::any_of(attributes_, &std::vector<float>::empty)) attributes_.clear();
    best_ = residuals();
}

void WindowFit::move_only(std::vector<size_t> coefficients) {
    moved_ = std::move(coefficients);
    axes_ = Eigen::MatrixXd::Zero(std::ssize(model_.scales.springs), std::ssize(moved_));
    for (size_t k = 0; k < moved_.size(); ++k)
        axes_(static_cast<Eigen::Index>(moved_[k]), static_cast<Eigen::Index>(k)) = 1;
    difference_steps_ = Eigen::VectorXf::Constant(axes_.cols(), 0.1F);
}

WindowFit::Residuals WindowFit::residuals() const {
    Residuals all(windows_.size());
    parallel_for(all.size(), [&](size_t s, size_t) {
        throw_if_interrupted();
        all[s] = windows_[s](model_);
    });
    return all;
}

double WindowFit::sum(const Residuals& all) {
    double total = 0;
    for (const Eigen::VectorXf& errors : all) total += errors.norm();
    return std::isfinite(total) ? total : HUGE_VAL;
}

bool WindowFit::attempt(const Eigen::VectorXd& change, double least_gain) {
    if (!change.allFinite()) return false;
    const std::vector<float> before = model_.scales.springs;
    coefficients() += change.cast<float>();
    if (Residuals now = residuals(); sum(now) < (1 - least_gain) * least()) {
        best_ = std::move(now);
        return true;
    }
    model_.scales.springs = before;
    return false;
}

void WindowFit::restore(const std::vector<float>& coefficients) {
    model_.scales.springs = coefficients;
    best_ = residuals();
}

void WindowFit::line_search(size_t which, double step) {
    for (const double stride : {step, -step}) {
        Eigen::VectorXd change = no_change();
        change[static_cast<Eigen::Index>(which)] = stride;
        size_t moves = 0;
        while (moves < 8 && attempt(change, least_gain_)) ++moves;
        if (moves > 0) return;
    }
}

void WindowFit::levenberg_marquardt(size_t steps) {
    while (steps-- > 0 && iterate()) {
    }
}

void WindowFit::levenberg_marquardt_in_noise(size_t steps) {
    while (steps-- > 0) {
        iterate();
        const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> parts(curvature_ / least());
        const Eigen::Index live = (parts.eigenvalues().array() > 1e-9).count();
        if (live == 0) return;
        moved_.clear();
        axes_ = axes_.lazyProduct(parts.eigenvectors().rightCols(live)).eval();
        difference_steps_ = (0.01 / parts.eigenvalues().tail(live).array()).sqrt().max(0.05).min(0.4).cast<float>();
    }
}

/// The residuals one difference step away along each axis.
std::vector<WindowFit::Residuals> WindowFit::probe() {
    std::vector<Residuals> perturbed;
    perturbed.reserve(static_cast<size_t>(axes_.cols()));
    const std::vector<float> before = model_.scales.springs;
    const size_t stride = model_.domain.attributes.size() + 1;
    const size_t in_rows =
        before.size() - (model_.spec.kind == ModelKind::mesh ? model_.domain.boundary_attributes.size() : 0);
    for (size_t k = 0; std::cmp_less(k, axes_.cols()); ++k) {
        const size_t column = moved_.empty() || moved_[k] >= in_rows ? 0 : moved_[k] % stride;
        // A parameter that does nothing, as bending in a solid, has no slopes to try.
        if (column > 0 && (perturbed[k - column] == best_ || !attributes_.empty())) {
            Residuals own = best_;
            for (size_t s = 0; s < attributes_.size(); ++s)
                own[s] += attributes_[s][column - 1] * (perturbed[k - column][s] - best_[s]);
            perturbed.push_back(std::move(own));
            continue;
        }
        const auto axis = static_cast<Eigen::Index>(k);
        coefficients() += difference_steps_[axis] * axes_.col(axis).cast<float>();
        perturbed.push_back(residuals());
        model_.scales.springs = before;
    }
    return perturbed;
}

/// A Levenberg-Marquardt step, which follows the narrow valleys where stiffness trades against damping. Weighting each
/// window by its inverse norm, as in IRLS, lowers the sum of the norms.
bool WindowFit::iterate() {
    const double longest = model_.spec.kind == ModelKind::mesh ? 0.7 : HUGE_VAL;
    const std::vector<Residuals> perturbed = probe();
    const Eigen::Index count = axes_.cols();
    curvature_ = Eigen::MatrixXd::Zero(count, count);
    Eigen::VectorXd slope = Eigen::VectorXd::Zero(count);
    for (size_t s = 0; s < best_.size(); ++s) {
        Eigen::MatrixXd jacobian(best_[s].size(), count);
        for (Eigen::Index k = 0; k < count; ++k)
            jacobian.col(k) = ((perturbed[static_cast<size_t>(k)][s] - best_[s]) / difference_steps_[k]).cast<double>();
        if (!jacobian.allFinite()) continue;
        const double weight = 1 / (best_[s].norm() + 1e-3 * least() / static_cast<double>(best_.size()));
        curvature_ += weight * jacobian.transpose().lazyProduct(jacobian);
        slope += weight * jacobian.transpose().lazyProduct(best_[s].cast<double>());
    }
    for (const double damping : {0.003, 0.03, 0.3}) {
        const Eigen::MatrixXd damped = curvature_ + damping * least() * Eigen::MatrixXd::Identity(count, count);
        // A coefficient that hardly matters here must not run off to where it no longer does at all.
        const Eigen::VectorXd change =
            -axes_.lazyProduct(damped.llt().solve(slope)).cwiseMin(longest).cwiseMax(-longest);
        if (!attempt(change, least_gain_)) continue;
        attempt(change, least_gain_);  // rough contacts overstate the curvature, so a step often falls short
        return true;
    }
    return false;
}

}  // namespace mote
