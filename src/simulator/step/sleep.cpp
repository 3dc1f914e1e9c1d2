#include "simulator/step/sleep.hpp"

namespace mote {

void Sleep::apply(const StepMotion& step, float size, State& state) {
    constexpr float rest = 1e-4F, noise = 0.02F, stray = 0.15F;  // speeds, in units of sqrt(gravity * size)
    const Scene& scene = step.scene();
    const Bodies& bodies = step.bodies();
    const float unit = norm(scene.gravity) * size;
    squares_.reserve(step.size());
    squares_.assign(bodies.all().size(), 0);
    for (size_t i = 0; i < step.size(); ++i) {
        double& sum = squares_[bodies.index(i)];
        if (sum == HUGE_VAL) continue;
        const Bodies::Body& body = bodies.of(i);
        const float square = squared_norm(state.velocity[i] - body.velocity);
        const bool rests = body.supported && !scene.is_prescribed(i) && step.acceleration(i) == scene.gravity &&
                           std::max(body.spread * body.spread, squared_norm(step.start().velocity[i] - body.velocity)) <
                               rest * rest * unit;
        sum += rests && square < stray * stray * unit ? square * scene.mass[i] / body.mass : HUGE_VAL;
    }
    for (size_t i = 0; i < step.size(); ++i) {
        if (!(squares_[bodies.index(i)] < noise * noise * unit)) continue;
        state.velocity[i] = bodies.of(i).velocity;
        state.position[i] = step.start().position[i] + step.duration() * state.velocity[i];
    }
}

}  // namespace mote
