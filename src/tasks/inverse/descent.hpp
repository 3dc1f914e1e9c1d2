#pragma once

#include <Eigen/Core>
#include <functional>
#include <vector>

namespace mote {

/// A place in the unit box.
using Place = std::vector<double>;

inline Place as_place(const Eigen::VectorXd& x) { return {x.begin(), x.end()}; }
inline Eigen::VectorXd as_vector(const Place& place) { return Eigen::VectorXd::Map(place.data(), std::ssize(place)); }

/// A loss that is never negative, and may be infinite.
struct Landscape {
    std::function<double(const Place&)> loss;

    /// Asked for only at the place of the least loss so far.
    std::function<Place(const Place&)> gradient;
};

struct Descent {
    Place place;
    std::vector<double> losses;  ///< at the start and after each iteration
    bool settled = false;        ///< false if the iterations ran out first
};

/// BFGS, projected onto the box. A gradient costs tens of rollouts, and that of a long rollout is rough. So it gives
/// only the direction, and a generous search along that, by the loss alone, gives the step. Where the gradient
/// leads nowhere, differences over a wide stencil get a turn. It stops when those fail too, or below `enough`.
Descent descend(const Landscape& landscape, const Place& start, size_t iterations, double enough);

}  // namespace mote
