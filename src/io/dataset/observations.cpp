#include "io/dataset/observations.hpp"

#include "core/interrupt.hpp"
#include "geometry/point_clouds/points.hpp"

namespace mote {
namespace {

Surface surface_of(const StoredTrajectory& trajectory) {
    State start;
    trajectory.read(0, start);
    return {trajectory.scene(), start.position, trajectory.read_cloud(0)};
}

class CloudComparer final : public FrameSink {
public:
    explicit CloudComparer(const StoredTrajectory& observed) : observations_(observed) {}

    void write(const State& state, const Forcing& /*forcing*/) override {
        last_ = state.position;
        if (frame_ == 0) first_ = last_;
        measure();
    }

    SetScore finish() {
        while (frame_ < observations_.trajectory().frames()) measure();
        score_.distance /= std::max(count_, 1.0);
        score_.still =
            std::max(score_.still / std::max(count_, 1.0), 0.01 * observations_.trajectory().scene().spacing);
        return score_;
    }

private:
    void measure() {
        const std::vector<Vec3> cloud = observations_.cloud(frame_++);
        if (cloud.empty() || frame_ == 1) return;
        score_.distance += observations_.surface().distance(last_, cloud);
        score_.still += observations_.surface().distance(first_, cloud);
        ++count_;
    }

    Observations observations_;
    std::vector<Vec3> first_, last_;
    SetScore score_;
    size_t frame_ = 0;
    double count_ = 0;
};

}  // namespace

Observations::Observations(const StoredTrajectory& trajectory)
    : trajectory_(&trajectory), surface_(surface_of(trajectory)) {}

std::vector<Vec3> Observations::cloud(size_t frame) const {
    throw_if_interrupted();
    return thinned(trajectory_->read_cloud(frame), std::max<size_t>(512, trajectory_->scene().size()));
}

double Observations::first_distance() const {
    State start;
    trajectory_->read(0, start);
    const std::vector<Vec3> first = cloud(0);
    return first.empty() ? 0 : surface_.distance(start.position, first);
}

SetScore compare_with_clouds(Stepper& stepper, const StoredTrajectory& observed) {
    CloudComparer comparer(observed);
    RolloutResult result = rollout(stepper, observed, observed.frames(), comparer);
    SetScore score = comparer.finish();
    score.rollout = std::move(result);
    return score;
}

}  // namespace mote
