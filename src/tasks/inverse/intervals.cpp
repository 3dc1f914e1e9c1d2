#include "tasks/inverse/intervals.hpp"

#include <algorithm>

#include "tasks/inverse/free_flight.hpp"
#include "tasks/inverse/linearisation.hpp"
#include "tasks/inverse/refinement.hpp"

namespace mote {
namespace {

constexpr double resolution = 0.1;       // spacings; losses that differ by less than its square count as equal
constexpr double measured_margin = 1.5;  // on an error of the model that was measured in this scene

// A variable is undetermined if its interval is wider than either of these.
constexpr double most_of_the_bounds = 2.0 / 3;
constexpr double widest_motion = 12;  // how far it moves the particles, over the allowed error

double squared(double value) { return value * value; }

Place place_of_values(const DesignSpace& space, const std::vector<double>& values) {
    Place place(values.size());
    for (size_t k = 0; k < place.size(); ++k) place[k] = std::clamp(space.variables[k].place_of(values[k]), 0.0, 1.0);
    return place;
}

/// Where the solver finds `end` as good as the estimate, the place further along that line where it no longer does.
Place extended_by_solver(const DesignJob& job, const Place& estimate, double least, const Place& end, size_t axis,
                         size_t& rollouts) {
    const double reach = end[axis] - estimate[axis];
    if (reach == 0 || end[axis] == 0 || end[axis] == 1) return end;
    const auto place_at = [&](double times) {
        return as_place((as_vector(estimate) + times * (as_vector(end) - as_vector(estimate))).cwiseMax(0).cwiseMin(1));
    };
    const double rise = squared(resolution * job.space.source.scene().spacing);
    bool end_fits = true;
    const auto loss_at = [&](double times) {
        const Candidate candidate(job.space, job.space.values_at(place_at(times)));
        if (!end_fits || candidate.overlaps()) return HUGE_VAL;
        ++rollouts;
        const double loss = run_candidate(*candidate.make_solver(), candidate, job.goal, job.space.frames).loss;
        if (times == 1) end_fits = loss <= least + rise;
        return loss;
    };
    const double limit = ((reach > 0 ? 1 : 0) - estimate[axis]) / reach;
    return place_at(std::max(find_edge(loss_at, least, rise, 1, limit), 1.0));
}

class IntervalSearch {
public:
    IntervalSearch(const DesignJob& job, const Design& design, const ModelError& error)
        : job_(job),
          space_(job.space),
          design_(design),
          error_(error),
          answer_(space_, design.estimate),
          estimate_(place_of_values(space_, design.estimate)),
          corrected_(design.refinement.empty() ? nullptr : corrected_goal(job, answer_)),
          near_(job, goal(), estimate_) {}

    Intervals run() {
        if (!std::isfinite(near_.loss())) return nothing_known();
        double rise = goal().tolerance().residual * near_.loss() + squared(expected_error(goal())) +
                      squared(resolution * answer_.scene().spacing);
        const FreeFlight flight = free_flight(job_, answer_, near_.loss() + rise);
        if (!corrected_) rise = std::max(rise, squared(measured_margin * std::max(flight.drift, solver_gap())));

        const Valley valley = near_.differentiate(std::sqrt(rise));
        extents_ = profile_extents(valley, rise, other_answers(valley, rise));
        for (size_t k = 0; k < extents_.size(); ++k) {
            if (space_.variables[k].is_attribute()) check_attribute(k, flight);
        }
        Intervals intervals{{}, near_.loss() + rise, near_.rollouts() + 1, solver_rollouts_ + (corrected_ ? 1 : 0)};
        for (size_t k = 0; k < extents_.size(); ++k) intervals.variables.push_back(determination(k, rise));
        return intervals;
    }

private:
    const Goal& goal() const { return corrected_ ? *corrected_ : job_.goal; }

    double expected_error(const Goal& goal) const {
        return goal.tolerance().expected * error_.relative * near_.travel();
    }

    /// For an estimate at the very edge of what is possible, which rounding to its place has put beyond.
    Intervals nothing_known() const {
        Intervals intervals;
        for (const Variable& variable : space_.variables) intervals.variables.push_back({variable.bounds, true});
        return intervals;
    }

    /// By how much more the solver misses the goal than the model does.
    double solver_gap() const { return std::sqrt(error_.solver_loss.value_or(0)) - std::sqrt(near_.loss()); }

    /// The answers of the searches that fit too.
    std::vector<Place> other_answers(const Valley& valley, double rise) const {
        std::vector<Place> places;
        for (const Attempt& attempt : design_.attempts) {
            const Place place = place_of_values(space_, attempt.estimate);
            if ((corrected_ ? valley.fit(place).loss : attempt.losses.back()) <= valley.bottom.loss + rise)
                places.push_back(place);
        }
        return places;
    }

    /// An attribute acts through what was learned, so the model may respond to it where the material does not.
    void check_attribute(size_t axis, const FreeFlight& flight) {
        Extent& extent = extents_[axis];
        if (flight.undeformed) {
            extent.low[axis] = 0;
            extent.high[axis] = 1;
        }
        if (!error_.solver_loss) return;
        for (Place* end : {&extent.low, &extent.high})
            *end = extended_by_solver(job_, estimate_, *error_.solver_loss, *end, axis, solver_rollouts_);
    }

    Determination determination(size_t axis, double rise) const {
        const double low = extents_[axis].low[axis], high = extents_[axis].high[axis];
        Interval interval{space_.variables[axis].value_at(low), space_.variables[axis].value_at(high)};
        interval.include(design_.estimate[axis]);
        // Refining lowers the rise, but not the ripples in how the model's particles respond.
        const double motion =
            (high - low) * near_.leverage(axis) / std::max(std::sqrt(rise), expected_error(job_.goal));
        return {interval, high - low > most_of_the_bounds || motion > widest_motion};
    }

    const DesignJob& job_;
    const DesignSpace& space_;
    const Design& design_;
    const ModelError& error_;
    Candidate answer_;
    Place estimate_;
    std::unique_ptr<Goal> corrected_;  ///< null unless the design was refined
    Linearisation near_;
    std::vector<Extent> extents_;
    size_t solver_rollouts_ = 0;
};

}  // namespace

Intervals find_intervals(const DesignJob& job, const Design& design, const ModelError& error) {
    return IntervalSearch(job, design, error).run();
}

}  // namespace mote
