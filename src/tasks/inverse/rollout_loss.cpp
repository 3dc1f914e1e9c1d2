#include "tasks/inverse/rollout_loss.hpp"

#include "core/interrupt.hpp"
#include "tasks/inverse/stride_gradient.hpp"

namespace mote {
namespace {

struct LossSink final : FrameSink {
    LossSink(const Goal& goal, size_t start, size_t interval, FrameSink* next)
        : goal(goal), start(start), interval(interval), next(next) {}

    void write(const State& state, const Forcing& forcing) override {
        if (frame >= start) outcome.loss += goal.loss(frame, state.position, {});
        if (frame >= start && (frame - start) % interval == 0) outcome.checkpoints.push_back(state);
        outcome.last = state;
        ++frame;
        if (next != nullptr) next->write(state, forcing);
    }

    const Goal& goal;
    size_t start, interval, frame = 0;
    FrameSink* next;
    Outcome outcome;
};

/// A whole number of strides.
size_t checkpoint_interval(size_t frames, const Model& model) {
    const size_t stride = model.spec.stride;
    return stride * static_cast<size_t>(std::ceil(std::sqrt(frames) / static_cast<double>(stride)));
}

}  // namespace

Outcome run_candidate(Stepper& stepper, const Candidate& candidate, const Goal& goal, size_t frames, FrameSink* sink) {
    LossSink losses(goal, candidate.start(), checkpoint_interval(frames, candidate.model()), sink);
    losses.outcome.rollout = rollout(stepper, candidate, frames, losses);
    if (losses.outcome.rollout.diverged()) losses.outcome.loss = HUGE_VAL;
    return std::move(losses.outcome);
}

std::vector<double> loss_gradient(Stepper& stepper, Adjoint& adjoint, const Candidate& candidate, const Goal& goal,
                                  const Outcome& outcome) {
    const size_t last = outcome.rollout.frames - 1, interval = checkpoint_interval(last + 1, candidate.model()),
                 stride = candidate.model().spec.stride;
    std::vector<double> gradient(candidate.size());
    Sensitivity sensitivity = candidate.zero_sensitivity();
    goal.loss(last, outcome.last.position, sensitivity.state.position);
    StrideGradient strides(adjoint, candidate, goal);
    Forcing forcing;
    for (size_t segment = outcome.checkpoints.size(); segment-- > 0;) {
        const size_t first = candidate.start() + segment * interval, steps = std::min(interval, last - first);
        const size_t passes = (steps + stride - 1) / stride;
        std::vector<State> states(passes * stride + 1, outcome.checkpoints[segment]);
        for (size_t k = 1; k < states.size(); ++k) {
            candidate.read_forcing(first + k - 1, forcing);
            stepper.advance(forcing, states[k] = states[k - 1]);
        }
        for (size_t pass = passes; pass-- > 0;) {
            throw_if_interrupted();
            const size_t k = pass * stride;
            strides.backward(first + k, std::span(states).subspan(k, stride + 1), std::min(stride, steps - k),
                             sensitivity, gradient);
        }
    }
    candidate.collect_start(sensitivity, gradient);
    return gradient;
}

}  // namespace mote
