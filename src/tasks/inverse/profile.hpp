#pragma once

#include <Eigen/Core>
#include <functional>
#include <vector>

#include "tasks/inverse/descent.hpp"

namespace mote {

/// The loss at a point, which may be infinite, and its gradient as Gauss-Newton estimates it.
struct LossGradient {
    UnitPoint point;
    double loss = 0;
    Eigen::VectorXd gradient{};
};

/// The loss about a centre: a step d adds gradient . d + d . curvature d.
struct LocalModel {
    LossGradient center;
    Eigen::MatrixXd curvature;  ///< symmetric, with no negative eigenvalue

    /// Called from any thread.
    std::function<LossGradient(const UnitPoint&)> evaluate;

    /// The model about another point. Its centre has an infinite loss if that point is infeasible.
    std::function<LocalModel(const UnitPoint&)> about;
};

/// How far, up to `limit`, a loss that is `least` at 0 stays within `threshold` of that. `guess` is tried first.
double find_crossing(const std::function<double(double)>& loss, double least, double threshold, double guess,
                     double limit);

/// The points at which an axis is least and greatest, among those that fit.
struct Extent {
    UnitPoint low, high;
};

/// For each axis, the profile likelihood's interval: where the loss, minimised over the other axes, grows by at most
/// `threshold`. Beyond 12 axes the curvature alone gives it. `others` are points known to fit, perhaps at other minima.
std::vector<Extent> profile_extents(const LocalModel& local, double threshold, const std::vector<UnitPoint>& others);

}  // namespace mote
