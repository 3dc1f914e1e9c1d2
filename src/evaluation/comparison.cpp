#include "evaluation/comparison.hpp"

#include "core/images.hpp"
#include "core/interrupt.hpp"

namespace mote {
namespace {

class Comparer final : public FrameSink {
public:
    Comparer(const Trajectory& truth, const std::vector<Observer*>& observers) : truth_(truth), observers_(observers) {}

    void write(const State& state, const Forcing& forcing) override {
        last_ = state;
        show(forcing);
    }

    void hold_to_the_end() {
        Forcing forcing;
        while (frame_ < truth_.frames()) {
            throw_if_interrupted();
            truth_.read_forcing(frame_ - 1, forcing);
            show(forcing);
        }
    }

private:
    void show(const Forcing& forcing) {
        read_unwrapped(truth_, frame_, expected_);
        for (Observer* observer : observers_) observer->observe({frame_, last_, expected_, forcing});
        ++frame_;
    }

    const Trajectory& truth_;
    const std::vector<Observer*>& observers_;
    State last_, expected_;
    size_t frame_ = 0;
};

}  // namespace

RolloutResult compare(Stepper& stepper, const Trajectory& truth, const std::vector<Observer*>& observers) {
    Comparer comparer(truth, observers);
    RolloutResult result = rollout(stepper, truth, truth.frames(), comparer);
    comparer.hold_to_the_end();
    return result;
}

void RelativeError::observe(const FramePair& pair) {
    if (pair.frame == 0) first_ = pair.truth.position;
    for (size_t i = 0; i < first_.size(); ++i) {
        error_ += squared_norm(pair.predicted.position[i] - pair.truth.position[i]);
        motion_ += squared_norm(pair.truth.position[i] - first_[i]);
    }
    count_ += static_cast<double>(first_.size());
}

double RelativeError::value() const {
    return std::sqrt(error_ / std::max(motion_, count_ * least_motion_ * least_motion_));
}

}  // namespace mote
