#pragma once

#include <Eigen/Core>
#include <functional>
#include <vector>

#include "tasks/inverse/descent.hpp"

namespace mote {

/// The loss at a place, which may be infinite, and its gradient as Gauss-Newton estimates it.
struct Fit {
    Place place;
    double loss = 0;
    Eigen::VectorXd slope{};
};

/// Near its bottom, a step d adds slope . d + d . curvature d to the loss.
struct Valley {
    Fit bottom;
    Eigen::MatrixXd curvature;  ///< symmetric, with no negative eigenvalue

    /// Called from any thread.
    std::function<Fit(const Place&)> fit;

    /// The same valley, as it is about another place. Its bottom has an infinite loss if that place is ruled out.
    std::function<Valley(const Place&)> about;
};

/// How far, up to `limit`, a loss that is `least` at 0 stays within `rise` of that. `guess` is tried first.
double find_edge(const std::function<double(double)>& loss, double least, double rise, double guess, double limit);

/// The places at which an axis is least and greatest, among those that fit.
struct Extent {
    Place low, high;
};

/// For each axis, how far it can go while the others make up for it and the loss gains at most `rise`: the profile
/// likelihood's interval. Beyond 12 axes the curvature alone gives it. `others` are
/// places known to fit, perhaps in other valleys.
std::vector<Extent> profile_extents(const Valley& valley, double rise, const std::vector<Place>& others);

}  // namespace mote
