#include "core/rollout.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/images.hpp"
#include "core/interrupt.hpp"
#include "core/stopwatch.hpp"

namespace mote {

void check_step(const Stepper& stepper, const Scene& scene, const std::vector<Vec3>& before, const State& state) {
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
    for (const Excursion& excursion : stepper.excursions()) {
        if (excursion.kind == Excursion::Kind::runaway) throw Error(Fault::diverged, describe(excursion, scene));
    }
}

RolloutResult rollout(Stepper& stepper, const Trajectory& source, size_t frames, FrameSink& sink) {
    RolloutResult result;
    State state;
    Forcing forcing;
    std::vector<Vec3> before;
    size_t known = 0;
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
                check_step(stepper, source.scene(), before, state);
            } catch (const Error& error) {
                if (error.fault() != Fault::diverged) throw;
                result.divergence = fmt::format("frame {}: {}", result.frames, error.what());
                break;
            }
            for (const Excursion& excursion :
                 stepper.excursions().subspan(std::min(known, stepper.excursions().size())))
                result.excursions.emplace_back(excursion).frame = result.frames;
            known = stepper.excursions().size();
            if (result.frames == source.frames() && source.ends_in_motion()) {
                result.excursions.push_back({.kind = Excursion::Kind::end_of_motion,
                                             .value = 0,
                                             .limit = static_cast<double>(result.frames - 1),
                                             .frame = result.frames});
            }
        }
        sink.write(state, forcing);
    }
    result.projections = stepper.projections();
    return result;
}

}  // namespace mote
