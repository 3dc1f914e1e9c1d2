#include "core/rollout.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/images.hpp"
#include "core/interrupt.hpp"
#include "core/stopwatch.hpp"

namespace mote {

void require_sane(const Scene& scene, const std::vector<Vec3>& before, const State& state) {
    constexpr float longest_jump = 1000;  // spacings
    for (size_t i = 0; i < state.size(); ++i) {
        if (!is_finite(state.position[i]) || !is_finite(state.velocity[i])) {
            throw Error(Fault::diverged, fmt::format("particle {} has a value that is not finite", i));
        }
        const float jump = norm(state.position[i] - before[i]) / scene.spacing;
        if (jump > longest_jump) {
            throw Error(Fault::diverged, fmt::format("particle {} jumped {:.3g} spacings in one step", i, jump));
        }
    }
}

RolloutResult rollout(Stepper& stepper, const Trajectory& source, size_t frames, FrameSink& sink) {
    RolloutResult result;
    State state;
    Forcing forcing;
    std::vector<Vec3> before;
    for (; result.frames < frames; ++result.frames) {
        throw_if_interrupted();
        if (result.frames > 0) source.read_forcing(result.frames - 1, forcing);
        if (result.frames <= source.start()) {
            read_unwrapped(source, result.frames, state);
        } else {
            before = state.position;
            move_near(source.scene().box, before, forcing.prescribed.position);
            try {
                const Stopwatch watch;
                stepper.advance(forcing, state);
                result.seconds += watch.seconds();
                ++result.steps;
                require_sane(source.scene(), before, state);
            } catch (const Error& error) {
                if (error.fault() != Fault::diverged) throw;
                result.divergence = fmt::format("frame {}: {}", result.frames, error.what());
                break;
            }
        }
        sink.write(state, forcing);
    }
    result.projections = stepper.projections();
    return result;
}

}  // namespace mote
