#include "tasks/inverse/descent.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace mote {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double longest_first_step = 0.25, shortest_step = 2e-4;  // along any axis of the box
constexpr double least_gain = 0.05;                                // of the loss, in an iteration

constexpr std::array stencils{0.08, 0.02};
constexpr Eigen::Index most_stencil_axes = 12;

struct Probe {
    VectorXd x;
    double loss;
};

/// The losses along a ray that bends at the sides of the box. Its unit is the longest move along an axis.
class Line {
public:
    Line(const Landscape& landscape, const VectorXd& from, double loss, const VectorXd& direction)
        : landscape_(landscape),
          from_(from),
          direction_(direction / direction.cwiseAbs().maxCoeff()),
          losses_{{0, loss}} {}

    VectorXd at(double step) const { return (from_ + step * direction_).cwiseMax(0).cwiseMin(1); }

    /// The best step and its loss: it grows or shrinks until a minimum lies between two steps, then fits parabolas.
    std::pair<double, double> search(double step, double enough) {
        if (loss(step) < loss(0)) {
            while (loss(step) > enough && at(2 * step) != at(step) && step < 1 && loss(2 * step) < loss(step))
                step *= 2;
        } else {
            while (step > shortest_step && !(loss(step) < loss(0))) step /= 4;
        }
        for (int round = 0; round < 2 && best()->second > enough; ++round) refine();
        return *best();
    }

private:
    using Entry = std::map<double, double>::const_iterator;

    double loss(double step) {
        const auto [entry, added] = losses_.try_emplace(step);
        if (added) entry->second = landscape_.loss(as_place(at(step)));
        return entry->second;
    }

    Entry best() const {
        return std::ranges::min_element(losses_, {}, [](const auto& entry) { return entry.second; });
    }

    void refine() {
        const auto middle = best();
        if (middle == losses_.begin() || std::next(middle) == losses_.end()) return;
        const auto [a, loss_a] = *std::prev(middle);
        const auto [b, loss_b] = *middle;
        const auto [c, loss_c] = *std::next(middle);
        const double left = (loss_a - loss_b) / (b - a), right = (loss_c - loss_b) / (c - b);
        const double vertex =
            std::isfinite(left + right) ? std::lerp((a + b) / 2, (b + c) / 2, left / (left + right)) : (b + c) / 2;
        if (std::abs(vertex - b) > shortest_step) loss(vertex);
    }

    const Landscape& landscape_;
    VectorXd from_, direction_;
    std::map<double, double> losses_;
};

/// Differences over a wide stencil, which pass over the ripples that a true gradient follows (implicit filtering).
VectorXd wide_slope(const Landscape& landscape, const VectorXd& x, double reach, Probe& best) {
    VectorXd slope(x.size());
    for (Eigen::Index k = 0; k < x.size(); ++k) {
        const auto probe = [&](double change) {
            Probe moved{x, 0};
            moved.x[k] = std::clamp(x[k] + change, 0.0, 1.0);
            moved.loss = landscape.loss(as_place(moved.x));
            if (moved.loss < best.loss) best = moved;
            return moved;
        };
        const Probe above = probe(reach), below = probe(-reach);
        const double rise = above.loss - below.loss;
        slope[k] = std::isfinite(rise) ? rise / (above.x[k] - below.x[k]) : 0;
    }
    return slope;
}

/// Without the components that point out of the box.
VectorXd inward(VectorXd direction, const VectorXd& x) {
    for (Eigen::Index k = 0; k < x.size(); ++k) {
        if ((x[k] <= 0 && direction[k] < 0) || (x[k] >= 1 && direction[k] > 0)) direction[k] = 0;
    }
    return direction;
}

/// Of the inverse Hessian, which is empty until a step has shown some curvature.
void update_inverse(MatrixXd& inverse, const VectorXd& step, const VectorXd& change) {
    const double curvature = step.dot(change);
    if (!(curvature > 0.01 * step.norm() * change.norm())) return;
    const MatrixXd identity = MatrixXd::Identity(step.size(), step.size());
    if (inverse.size() == 0) inverse = curvature / change.squaredNorm() * identity;
    const MatrixXd left = identity - step * change.transpose() / curvature;
    inverse = left * inverse * left.transpose() + step * step.transpose() / curvature;
}

class Walker {
public:
    Walker(const Landscape& landscape, const Place& start, double enough)
        : landscape_(landscape), enough_(enough), best_{as_vector(start), landscape.loss(start)} {}

    const Probe& best() const { return best_; }

    /// Returns whether it gained enough to go on.
    bool iterate() {
        const Probe from = best_;
        const auto gained = [&] { return best_.loss < (1 - least_gain) * from.loss; };
        const VectorXd gradient = as_vector(landscape_.gradient(as_place(from.x)));
        if (last_x_.size() > 0) update_inverse(inverse_, from.x - last_x_, gradient - last_gradient_);
        last_x_ = from.x;
        last_gradient_ = gradient;
        if (inverse_.size() > 0) {
            const VectorXd step = inward(inverse_ * inward(-gradient, from.x), from.x);
            search(from, step, step.cwiseAbs().maxCoeff());
        }
        if (!gained() && (inverse_.size() == 0 || from.x.size() > 1)) slide(from, gradient);
        for (const double reach : stencils) {
            if (gained() || best_.loss <= enough_ || from.x.size() > most_stencil_axes) break;
            slide(from, wide_slope(landscape_, from.x, reach, best_));
            last_x_ = VectorXd();
        }
        return gained();
    }

private:
    /// Starts with Polyak's step: that to the bottom of a parabola whose least value is zero.
    void slide(const Probe& from, const VectorXd& slope) {
        inverse_ = MatrixXd();
        const VectorXd downhill = inward(-slope, from.x);
        search(from, downhill, 2 * from.loss * downhill.cwiseAbs().maxCoeff() / downhill.squaredNorm());
    }

    void search(const Probe& from, const VectorXd& direction, double step) {
        if (!direction.allFinite() || direction.isZero(0)) return;
        Line line(landscape_, from.x, from.loss, direction);
        const auto [found, loss] = line.search(std::clamp(step, 10 * shortest_step, longest_first_step), enough_);
        if (loss < best_.loss) best_ = {line.at(found), loss};
    }

    const Landscape& landscape_;
    double enough_;
    Probe best_;
    VectorXd last_x_, last_gradient_;
    MatrixXd inverse_;
};

}  // namespace

Descent descend(const Landscape& landscape, const Place& start, size_t iterations, double enough) {
    Walker walker(landscape, start, enough);
    std::vector<double> losses{walker.best().loss};
    bool going = std::isfinite(losses.back()) && losses.back() > enough;
    while (going && losses.size() <= iterations) {
        going = walker.iterate() && walker.best().loss > enough;
        losses.push_back(walker.best().loss);
    }
    return {as_place(walker.best().x), losses, !going};
}

}  // namespace mote
