#pragma once

#include "training/calibration/fitting_windows.hpp"

namespace mote {

/// Minimises the sum of the norms of the windows' residuals over the coefficients of a model's predictor. Ceres does
/// not serve here: with plain differences it found the stiffness of noisy clouds 14% too high, and adapting it takes as
/// much code.
class WindowFit {
public:
    /// For each window, the normalised attributes that all its particles share. Where those are known, a slope's
    /// derivative follows from its intercept's.
    using Attributes = std::vector<std::vector<float>>;

    /// A change must lower the sum by the share `least_gain`.
    WindowFit(Model& model, std::vector<FittingWindow> windows, double least_gain, Attributes attributes = {});
    void replace(std::vector<FittingWindow> windows, Attributes attributes = {});

    double least() const { return sum(best_); }

    /// Of the model as it is now.
    double loss() const { return sum(residuals()); }

    /// The coefficients that Levenberg-Marquardt steps change, in order. At first it is all.
    void move_only(std::vector<size_t> coefficients);

    Eigen::VectorXd no_change() const { return Eigen::VectorXd::Zero(std::ssize(model_.scales.springs)); }

    /// Keeps the change if it lowers the sum by that share, which may be negative.
    bool attempt(const Eigen::VectorXd& change, double least_gain);
    void restore(const std::vector<float>& coefficients);

    /// Moves one coefficient in equal steps, for as long as that helps.
    void line_search(size_t which, double step = 1);

    void levenberg_marquardt(size_t steps);

    /// In noisy data a valley is lost in the errors of differences across it. So after each step, this turns the
    /// differences to the axes of the curvature, and lengthens those along which it is low.
    void levenberg_marquardt_in_noise(size_t steps);

private:
    using Residuals = std::vector<Eigen::VectorXf>;

    Eigen::Map<Eigen::VectorXf> coefficients() {
        return {model_.scales.springs.data(), std::ssize(model_.scales.springs)};
    }
    Residuals residuals() const;
    static double sum(const Residuals& all);
    std::vector<Residuals> probe();
    bool iterate();

    Model& model_;
    std::vector<FittingWindow> windows_;
    Attributes attributes_;
    double least_gain_;
    Residuals best_;
    std::vector<size_t> moved_;  ///< the coefficient of each axis; empty once they have turned
    Eigen::MatrixXd axes_;       ///< columns along which slopes are taken
    Eigen::VectorXf difference_steps_;
    Eigen::MatrixXd curvature_;  ///< along those axes, in the last iteration
};

}  // namespace mote
