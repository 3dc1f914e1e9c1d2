#include "tasks/inverse/profile.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "core/parallel.hpp"

namespace mote {
namespace {

constexpr size_t most_profiled_axes = 12, most_restarts = 4;
constexpr int most_probes = 6, most_corrections = 3;
constexpr double precision = 0.25;        // of the distance to the crossing
constexpr double worth_correcting = 0.2;  // of the loss's excess over its minimum

/// Axis k has the ends 2k, which is the lower, and 2k + 1.
double sign_of_end(size_t end) { return end % 2 == 0 ? -1 : 1; }

/// With this, a direction without curvature reaches across the box and no further.
Eigen::MatrixXd damped_curvature(const LocalModel& local, double threshold) {
    Eigen::MatrixXd damped = local.curvature;
    damped.diagonal().array() += threshold;
    return damped;
}

void include_points(std::vector<Extent>& extents, const std::vector<UnitPoint>& points) {
    for (const UnitPoint& point : points) {
        for (size_t k = 0; k < point.size(); ++k) {
            if (point[k] < extents[k].low[k]) extents[k].low = point;
            if (point[k] > extents[k].high[k]) extents[k].high = point;
        }
    }
}

/// Traces the profile towards one end of an axis, while the loss stays within `threshold` of `least`.
class ProfileTrace {
public:
    ProfileTrace(const LocalModel& local, double least, double threshold, size_t end)
        : local_(local),
          damped_(damped_curvature(local, threshold)),
          least_(least),
          threshold_(threshold),
          axis_(end / 2),
          sign_(sign_of_end(end)),
          fitting_{local.center} {}

    /// Points that fit, of which the last is at the threshold.
    std::vector<UnitPoint> run(double guess) {
        const double limit = sign_ > 0 ? 1 - local_.center.point[axis_] : local_.center.point[axis_];
        const double crossing =
            find_crossing([&](double distance) { return least_loss(distance); }, least_, threshold_, guess, limit);
        std::vector<UnitPoint> points;
        points.reserve(fitting_.size() + 1);
        for (const LossGradient& fit : fitting_) points.push_back(fit.point);
        points.push_back(constrained_minimum(fitting_.back(), crossing));
        return points;
    }

private:
    /// The minimum of the quadratic model about `from`, within the box, with the axis held at this distance.
    UnitPoint constrained_minimum(const LossGradient& from, double distance) const {
        UnitPoint point = from.point;
        point[axis_] = std::clamp(local_.center.point[axis_] + sign_ * distance, 0.0, 1.0);
        std::vector<size_t> free;
        for (size_t k = 0; k < point.size(); ++k) {
            if (k != axis_) free.push_back(k);
        }
        while (!free.empty()) {
            const Eigen::VectorXd gradient = from.gradient / 2 + damped_ * step(from, point);
            const Eigen::VectorXd change = Eigen::MatrixXd(damped_(free, free)).ldlt().solve(gradient(free));
            Eigen::Index row = 0;
            for (const size_t k : free) point[k] = std::clamp(point[k] - change[row++], 0.0, 1.0);
            if (std::erase_if(free, [&](size_t k) { return point[k] == 0 || point[k] == 1; }) == 0) break;
        }
        return point;
    }

    static Eigen::VectorXd step(const LossGradient& from, const UnitPoint& to) {
        return as_vector(to) - as_vector(from.point);
    }

    /// The profile may bend, so a point that does not fit is corrected while that promises a gain.
    double least_loss(double distance) {
        const double ceiling = least_ + threshold_;
        LossGradient best = local_.evaluate(constrained_minimum(fitting_.back(), distance));
        for (int round = 0; round < most_corrections && best.loss > ceiling && std::isfinite(best.loss); ++round) {
            const UnitPoint point = constrained_minimum(best, distance);
            const Eigen::VectorXd change = step(best, point);
            const double gain = -change.dot(best.gradient + damped_ * change);
            if (!(gain > worth_correcting * (best.loss - least_))) break;
            LossGradient next = local_.evaluate(point);
            if (!(next.loss < best.loss)) break;
            best = std::move(next);
        }
        if (best.loss <= ceiling) fitting_.push_back(best);
        return best.loss;
    }

    const LocalModel& local_;
    Eigen::MatrixXd damped_;
    double least_, threshold_;
    size_t axis_;
    double sign_;
    std::vector<LossGradient> fitting_;  ///< by distance
};

/// Continues from an end, with the curvature found there, for as long as that end has gone twice as far as expected.
void continue_profile(const LocalModel& local, double threshold, size_t end, double expected,
                      std::vector<Extent>& extents, size_t& restarts) {
    const size_t axis = end / 2;
    for (; restarts > 0; --restarts) {
        const UnitPoint far = end % 2 == 0 ? extents[axis].low : extents[axis].high;
        const double lead = std::abs(far[axis] - local.center.point[axis]);
        if (lead <= 2 * expected || far[axis] == 0 || far[axis] == 1) return;
        const LocalModel there = local.about(far);
        if (std::isfinite(there.center.loss))
            include_points(extents, ProfileTrace(there, local.center.loss, threshold, end).run(lead / 2));
        expected = 0.75 * lead;
    }
}

}  // namespace

/// The root of the excess loss grows in proportion to the distance where the loss is a parabola, so that is
/// interpolated.
double find_crossing(const std::function<double(double)>& loss, double least, double threshold, double guess,
                     double limit) {
    double inside = 0, inside_root = 0, outside = HUGE_VAL, outside_root = HUGE_VAL;
    double distance = std::min(guess, limit);
    for (int probe = 0; probe < most_probes && inside < limit; ++probe) {
        const double root = std::sqrt(std::max(loss(distance) - least, 0.0) / threshold);
        (root <= 1 ? inside : outside) = distance;
        (root <= 1 ? inside_root : outside_root) = root;
        if (outside == HUGE_VAL) {
            distance = std::min(distance * std::min((1 + precision) / root, 4.0), limit);
            continue;
        }
        const double share = std::isfinite(outside_root) ? (1 - inside_root) / (outside_root - inside_root) : 0.5;
        distance = std::lerp(inside, outside, share);
        if (outside - distance < precision * distance || outside - inside < 2 * precision * distance) break;
        distance = std::max(distance, std::lerp(inside, outside, precision));
    }
    return outside == HUGE_VAL ? limit : distance;
}

std::vector<Extent> profile_extents(const LocalModel& local, double threshold, const std::vector<UnitPoint>& others) {
    const UnitPoint& center = local.center.point;
    const Eigen::MatrixXd damped = damped_curvature(local, threshold);
    const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(damped.rows(), damped.cols());
    const UnitPoint reach = as_point((threshold * damped.ldlt().solve(identity).diagonal()).cwiseSqrt());
    const bool tracing = center.size() <= most_profiled_axes;

    std::vector<std::vector<UnitPoint>> found(2 * center.size(), {center});
    parallel_for(found.size(), [&](size_t end, size_t) {
        const size_t axis = end / 2;
        if (tracing)
            found[end] = ProfileTrace(local, local.center.loss, threshold, end).run(reach[axis]);
        else
            found[end][0][axis] = std::clamp(center[axis] + sign_of_end(end) * reach[axis], 0.0, 1.0);
    });
    std::vector<Extent> extents(center.size(), {center, center});
    include_points(extents, others);
    for (const std::vector<UnitPoint>& points : found) include_points(extents, points);

    // Where an axis got much further than the curvature or its own trace allows, the minimum is curved or not unique.
    size_t restarts = tracing && center.size() > 1 ? most_restarts : 0;
    for (size_t end = 0; end < found.size(); ++end) {
        const size_t axis = end / 2;
        const double own = std::abs(found[end].back()[axis] - center[axis]);
        continue_profile(local, threshold, end, std::min(own, reach[axis]), extents, restarts);
    }
    return extents;
}

}  // namespace mote
