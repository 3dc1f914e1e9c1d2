#include "tasks/inverse/linearisation.hpp"

#include <Eigen/Eigenvalues>

#include "core/parallel.hpp"

namespace mote {
namespace {

constexpr size_t most_kept_intervals = 12;
constexpr double widest_difference = 0.1;  // of the bounds; wide enough to pass over a rollout's ripples
constexpr double most_moved = 3;           // times the length that is asked for

Eigen::Index numbers_in_a_frame(const DesignSpace& space) { return 3 * std::ssize(space.source.scene().mass); }

Eigen::Map<const Eigen::VectorXf> flattened(const std::vector<Vec3>& points) {
    static_assert(sizeof(Vec3) == 3 * sizeof(float));
    return {&points[0].x, 3 * std::ssize(points)};
}

}  // namespace

class Linearisation::Sampler final : public FrameSink {
public:
    Sampler(const DesignSpace& space, const Goal& goal)
        : goal_(goal),
          start_(space.source.start()),
          steps_(space.frames - 1 - start_),
          intervals_(std::min(steps_, most_kept_intervals)),
          width_(numbers_in_a_frame(space)) {
        const Eigen::VectorXf zeros = Eigen::VectorXf::Zero(static_cast<Eigen::Index>(intervals_ + 1) * width_);
        sample = {0, zeros, zeros};
    }

    void write(const State& state, const Forcing&) override {
        const size_t frame = frames_++;
        if (frame < start_) return;
        std::vector<Vec3> gradient(state.size());
        sample.loss += goal_.loss(frame, state.position, gradient);
        const size_t step = frame - start_, nearest = (step * intervals_ + steps_ / 2) / steps_;
        const Eigen::Index first = static_cast<Eigen::Index>(nearest) * width_;
        sample.gradient.segment(first, width_) += flattened(gradient);
        if (step == (nearest * steps_ + intervals_ / 2) / intervals_)
            sample.position.segment(first, width_) = flattened(state.position);
    }

    Sample sample;

private:
    const Goal& goal_;
    size_t start_, steps_, intervals_, frames_ = 0;
    Eigen::Index width_;
};

Linearisation::Linearisation(const DesignJob& job, const Goal& goal, Place place)
    : job_(job), goal_(goal), place_(std::move(place)), center_(sample(place_)) {}

Linearisation::Sample Linearisation::sample(const Place& place) const {
    const Candidate candidate(job_.space, job_.space.values_at(place));
    if (candidate.overlaps()) return {};
    ++rollouts_;
    Sampler sampler(job_.space, goal_);
    if (rollout(*job_.make_stepper(candidate.scene()), candidate, job_.space.frames, sampler).diverged()) return {};
    return std::move(sampler.sample);
}

Fit Linearisation::fit_of(const Place& place, const Sample& sample) const {
    if (!std::isfinite(sample.loss)) return {place, HUGE_VAL};
    return {place, sample.loss, (jacobian_.transpose() * sample.gradient).cast<double>()};
}

double Linearisation::travel() const {
    const Eigen::Index width = numbers_in_a_frame(job_.space);
    const auto frames = center_.position.reshaped(width, center_.position.size() / width);
    return std::sqrt(3 * (frames.colwise() - frames.col(0)).cwiseAbs2().mean());
}

double Linearisation::largest_rms(const Eigen::VectorXf& moves) const {
    const Eigen::Index width = numbers_in_a_frame(job_.space);
    return std::sqrt(3 * moves.reshaped(width, moves.size() / width).cwiseAbs2().colwise().mean().maxCoeff());
}

std::pair<double, Linearisation::Sample> Linearisation::step_along(size_t axis, double length) const {
    const auto take = [&](double step) {
        Place place = place_;
        place[axis] += step;
        return std::pair(step, place[axis] < 0 || place[axis] > 1 ? Sample{} : sample(place));
    };
    for (const double share : {1.0, -1.0, 0.1, -0.1}) {
        auto wide = take(share * widest_difference);
        if (!std::isfinite(wide.second.loss)) continue;
        const double moved = largest_rms(wide.second.position - center_.position) / (most_moved * length);
        if (moved <= 2) return wide;
        auto narrow = take(wide.first / moved);
        return std::isfinite(narrow.second.loss) ? narrow : wide;
    }
    return {};
}

Valley Linearisation::differentiate(double length) {
    if (!std::isfinite(center_.loss)) return {{place_, HUGE_VAL}, {}, {}, {}};
    jacobian_.setZero(center_.position.size(), std::ssize(place_));
    Eigen::MatrixXf gradient_change = jacobian_;
    parallel_for(place_.size(), [&](size_t axis, size_t) {
        const auto [step, moved] = step_along(axis, length);
        if (!std::isfinite(moved.loss)) return;
        const auto column = static_cast<Eigen::Index>(axis);
        jacobian_.col(column) = (moved.position - center_.position) / static_cast<float>(step);
        gradient_change.col(column) = (moved.gradient - center_.gradient) / static_cast<float>(step);
    });
    const Eigen::MatrixXd hessian = (jacobian_.transpose() * gradient_change).cast<double>();
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> modes((hessian + hessian.transpose()) / 4);
    return {fit_of(place_, center_),
            modes.eigenvectors() * modes.eigenvalues().cwiseMax(0).asDiagonal() * modes.eigenvectors().transpose(),
            [this](const Place& place) { return fit_of(place, sample(place)); },
            [this, length](const Place& place) {
                if (elsewhere_) rollouts_ += elsewhere_->rollouts();
                elsewhere_ = std::make_unique<Linearisation>(job_, goal_, place);
                return elsewhere_->differentiate(length);
            }};
}

}  // namespace mote
