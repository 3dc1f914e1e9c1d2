#include "tasks/inverse/profile.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "core/parallel.hpp"

namespace mote {
namespace {

constexpr size_t most_profiled_axes = 12, most_restarts = 4;
constexpr int most_edge_probes = 6, most_corrections = 3;
constexpr double edge_precision = 0.25;   // of the distance to it
constexpr double worth_correcting = 0.2;  // of what the loss has gained

/// Axis k has the ends 2k, which is the lower, and 2k + 1.
double sign_of_end(size_t end) { return end % 2 == 0 ? -1 : 1; }

/// With this, a direction without curvature reaches across the box and no further.
Eigen::MatrixXd damped_curvature(const Valley& valley, double rise) {
    Eigen::MatrixXd damped = valley.curvature;
    damped.diagonal().array() += rise;
    return damped;
}

void include_places(std::vector<Extent>& extents, const std::vector<Place>& places) {
    for (const Place& place : places) {
        for (size_t k = 0; k < place.size(); ++k) {
            if (place[k] < extents[k].low[k]) extents[k].low = place;
            if (place[k] > extents[k].high[k]) extents[k].high = place;
        }
    }
}

/// Follows the valley's floor towards one end of an axis, while the loss stays within `rise` of `least`.
class FloorWalk {
public:
    FloorWalk(const Valley& valley, double least, double rise, size_t end)
        : valley_(valley),
          damped_(damped_curvature(valley, rise)),
          least_(least),
          rise_(rise),
          axis_(end / 2),
          sign_(sign_of_end(end)),
          fitting_{valley.bottom} {}

    /// Places that fit, of which the last is at the edge.
    std::vector<Place> run(double guess) {
        const double limit = sign_ > 0 ? 1 - valley_.bottom.place[axis_] : valley_.bottom.place[axis_];
        const double edge =
            find_edge([&](double distance) { return least_loss(distance); }, least_, rise_, guess, limit);
        std::vector<Place> places;
        places.reserve(fitting_.size() + 1);
        for (const Fit& fit : fitting_) places.push_back(fit.place);
        places.push_back(compensated(fitting_.back(), edge));
        return places;
    }

private:
    /// The bottom of the parabola about `from`, within the box, with the axis held at this distance.
    Place compensated(const Fit& from, double distance) const {
        Place place = from.place;
        place[axis_] = std::clamp(valley_.bottom.place[axis_] + sign_ * distance, 0.0, 1.0);
        std::vector<size_t> free;
        for (size_t k = 0; k < place.size(); ++k) {
            if (k != axis_) free.push_back(k);
        }
        while (!free.empty()) {
            const Eigen::VectorXd slope = from.slope / 2 + damped_ * step(from, place);
            const Eigen::VectorXd change = Eigen::MatrixXd(damped_(free, free)).ldlt().solve(slope(free));
            Eigen::Index row = 0;
            for (const size_t k : free) place[k] = std::clamp(place[k] - change[row++], 0.0, 1.0);
            if (std::erase_if(free, [&](size_t k) { return place[k] == 0 || place[k] == 1; }) == 0) break;
        }
        return place;
    }

    static Eigen::VectorXd step(const Fit& from, const Place& to) { return as_vector(to) - as_vector(from.place); }

    /// The floor may bend, so a place that does not fit is corrected while that promises a gain.
    double least_loss(double distance) {
        const double ceiling = least_ + rise_;
        Fit best = valley_.fit(compensated(fitting_.back(), distance));
        for (int round = 0; round < most_corrections && best.loss > ceiling && std::isfinite(best.loss); ++round) {
            const Place place = compensated(best, distance);
            const Eigen::VectorXd change = step(best, place);
            const double gain = -change.dot(best.slope + damped_ * change);
            if (!(gain > worth_correcting * (best.loss - least_))) break;
            Fit next = valley_.fit(place);
            if (!(next.loss < best.loss)) break;
            best = std::move(next);
        }
        if (best.loss <= ceiling) fitting_.push_back(best);
        return best.loss;
    }

    const Valley& valley_;
    Eigen::MatrixXd damped_;
    double least_, rise_;
    size_t axis_;
    double sign_;
    std::vector<Fit> fitting_;  ///< by distance
};

/// Walks on from an end, with the curvature found there, for as long as that end has gone twice as far as expected.
void walk_on(const Valley& valley, double rise, size_t end, double expected, std::vector<Extent>& extents,
             size_t& restarts) {
    const size_t axis = end / 2;
    for (; restarts > 0; --restarts) {
        const Place far = end % 2 == 0 ? extents[axis].low : extents[axis].high;
        const double lead = std::abs(far[axis] - valley.bottom.place[axis]);
        if (lead <= 2 * expected || far[axis] == 0 || far[axis] == 1) return;
        const Valley bend = valley.about(far);
        if (std::isfinite(bend.bottom.loss))
            include_places(extents, FloorWalk(bend, valley.bottom.loss, rise, end).run(lead / 2));
        expected = 0.75 * lead;
    }
}

}  // namespace

/// The root of the gain grows in proportion to the distance where the loss is a parabola, so that is interpolated.
double find_edge(const std::function<double(double)>& loss, double least, double rise, double guess, double limit) {
    double inside = 0, inside_root = 0, outside = HUGE_VAL, outside_root = HUGE_VAL;
    double distance = std::min(guess, limit);
    for (int probe = 0; probe < most_edge_probes && inside < limit; ++probe) {
        const double root = std::sqrt(std::max(loss(distance) - least, 0.0) / rise);
        (root <= 1 ? inside : outside) = distance;
        (root <= 1 ? inside_root : outside_root) = root;
        if (outside == HUGE_VAL) {
            distance = std::min(distance * std::min((1 + edge_precision) / root, 4.0), limit);
            continue;
        }
        const double share = std::isfinite(outside_root) ? (1 - inside_root) / (outside_root - inside_root) : 0.5;
        distance = std::lerp(inside, outside, share);
        if (outside - distance < edge_precision * distance || outside - inside < 2 * edge_precision * distance) break;
        distance = std::max(distance, std::lerp(inside, outside, edge_precision));
    }
    return outside == HUGE_VAL ? limit : distance;
}

std::vector<Extent> profile_extents(const Valley& valley, double rise, const std::vector<Place>& others) {
    const Place& bottom = valley.bottom.place;
    const Eigen::MatrixXd damped = damped_curvature(valley, rise);
    const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(damped.rows(), damped.cols());
    const Place reach = as_place((rise * damped.ldlt().solve(identity).diagonal()).cwiseSqrt());
    const bool walking = bottom.size() <= most_profiled_axes;

    std::vector<std::vector<Place>> found(2 * bottom.size(), {bottom});
    parallel_for(found.size(), [&](size_t end, size_t) {
        const size_t axis = end / 2;
        if (walking)
            found[end] = FloorWalk(valley, valley.bottom.loss, rise, end).run(reach[axis]);
        else
            found[end][0][axis] = std::clamp(bottom[axis] + sign_of_end(end) * reach[axis], 0.0, 1.0);
    });
    std::vector<Extent> extents(bottom.size(), {bottom, bottom});
    include_places(extents, others);
    for (const std::vector<Place>& places : found) include_places(extents, places);

    // Where an axis got much further than the curvature or its own walk allows, the valley bends or is another one.
    size_t restarts = walking && bottom.size() > 1 ? most_restarts : 0;
    for (size_t end = 0; end < found.size(); ++end) {
        const size_t axis = end / 2;
        const double own = std::abs(found[end].back()[axis] - bottom[axis]);
        walk_on(valley, rise, end, std::min(own, reach[axis]), extents, restarts);
    }
    return extents;
}

}  // namespace mote
