#include "tasks/control/leg.hpp"

#include <fmt/format.h>

namespace mote {
namespace {

/// Both ends of `rollout`, which counts this leg's frames from 0.
class Leg final : public Trajectory, public FrameSink {
public:
    Leg(const Scene& scene, State& state, size_t first, const ForcingAt& forcing_at, const OnFrame& on_frame)
        : scene_(scene), state_(state), first_(first), forcing_at_(forcing_at), on_frame_(on_frame) {}

    std::string label() const override { return {}; }
    const Scene& scene() const override { return scene_; }
    size_t frames() const override { return 1; }
    void read(size_t /*frame*/, State& state) const override { state = state_; }
    void read_forcing(size_t step, Forcing& forcing) const override { forcing_at_(first_ + step, forcing); }

    void write(const State& state, const Forcing& forcing) override {
        const size_t frame = first_ + written_++;
        if (frame == first_) return;
        state_ = state;
        if (on_frame_) on_frame_(frame, state, forcing);
    }

private:
    const Scene& scene_;
    State& state_;
    size_t first_, written_ = 0;
    const ForcingAt& forcing_at_;
    const OnFrame& on_frame_;
};

}  // namespace

std::string run_leg(Stepper& stepper, const Scene& scene, State& state, size_t first, size_t last,
                    const ForcingAt& forcing_at, const OnFrame& on_frame) {
    Leg leg(scene, state, first, forcing_at, on_frame);
    const RolloutResult result = rollout(stepper, leg, last - first + 1, leg);
    if (!result.diverged()) return {};
    return fmt::format("frame {}{}", first + result.frames, result.divergence.substr(result.divergence.find(':')));
}

}  // namespace mote
