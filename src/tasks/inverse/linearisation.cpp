#include "tasks/inverse/linearisation.hpp"

#include <Eigen/Eigenvalues>

#include "core/parallel.hpp"

namespace mote {
namespace {

constexpr size_t most_kept_intervals = 12;
constexpr double widest_difference = 0.1;  // of the bounds; wide enough to pass over a rollout's noise
constexpr double most_moved = 3;           // times the `length` of `differentiate`

Eigen::Index frame_size(const DesignSpace& space) { return 3 * std::ssize(space.source.scene().mass); }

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
          width_(frame_size(space)) {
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

Linearisation::Linearisation(const DesignJob& job, const Goal& goal, UnitPoint point)
    : job_(job), goal_(goal), point_(std::move(point)), center_(sample(point_)) {}

Linearisation::Sample Linearisation::sample(const UnitPoint& point) const {
    const Candidate candidate(job_.space, job_.space.values_at(point));
    if (candidate.overlaps()) return {};
    ++rollouts_;
    Sampler sampler(job_.space, goal_);
    if (rollout(*job_.make_stepper(candidate.scene()), candidate, job_.space.frames, sampler).diverged()) return {};
    return std::move(sampler.sample);
}

LossGradient Linearisation::loss_gradient_of(const UnitPoint& point, const Sample& sample) const {
    if (!std::isfinite(sample.loss)) return {point, HUGE_VAL};
    return {point, sample.loss, (jacobian_.transpose() * sample.gradient).cast<double>()};
}

double Linearisation::travel() const {
    const Eigen::Index width = frame_size(job_.space);
    const auto frames = center_.position.reshaped(width, center_.position.size() / width);
    return std::sqrt(3 * (frames.colwise() - frames.col(0)).cwiseAbs2().mean());
}

double Linearisation::largest_rms(const Eigen::VectorXf& moves) const {
    const Eigen::Index width = frame_size(job_.space);
    return std::sqrt(3 * moves.reshaped(width, moves.size() / width).cwiseAbs2().colwise().mean().maxCoeff());
}

std::pair<double, Linearisation::Sample> Linearisation::step_along(size_t axis, double length) const {
    const auto take = [&](double step) {
        UnitPoint point = point_;
        point[axis] += step;
        return std::pair(step, point[axis] < 0 || point[axis] > 1 ? Sample{} : sample(point));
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

LocalModel Linearisation::differentiate(double length) {
    if (!std::isfinite(center_.loss)) return {{point_, HUGE_VAL}, {}, {}, {}};
    jacobian_.setZero(center_.position.size(), std::ssize(point_));
    Eigen::MatrixXf gradient_change = jacobian_;
    parallel_for(point_.size(), [&](size_t axis, size_t) {
        const auto [step, moved] = step_along(axis, length);
        if (!std::isfinite(moved.loss)) return;
        const auto column = static_cast<Eigen::Index>(axis);
        jacobian_.col(column) = (moved.position - center_.position) / static_cast<float>(step);
        gradient_change.col(column) = (moved.gradient - center_.gradient) / static_cast<float>(step);
    });
    const Eigen::MatrixXd hessian = (jacobian_.transpose() * gradient_change).cast<double>();
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> modes((hessian + hessian.transpose()) / 4);
    return {loss_gradient_of(point_, center_),
            modes.eigenvectors() * modes.eigenvalues().cwiseMax(0).asDiagonal() * modes.eigenvectors().transpose(),
            [this](const UnitPoint& point) { return loss_gradient_of(point, sample(point)); },
            [this, length](const UnitPoint& point) {
                if (elsewhere_) rollouts_ += elsewhere_->rollouts();
                elsewhere_ = std::make_unique<Linearisation>(job_, goal_, point);
                return elsewhere_->differentiate(length);
            }};
}

}  // namespace mote
