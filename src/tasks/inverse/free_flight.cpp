#include "tasks/inverse/free_flight.hpp"

#include <algorithm>

#include "geometry/walls.hpp"

namespace mote {
namespace {

constexpr float wall_reach = 2, unnoticed_strain = 0.01F;  // spacings

/// The predictor alone, which notes whether it remains the whole truth.
class Ballistic final : public Stepper {
public:
    explicit Ballistic(const Scene& scene) : scene_(scene) {}

    void advance(const Forcing& forcing, State& state) override {
        predict(scene_, forcing, state);
        if (touched) return;
        float fastest = 0, most_unlike = 0;
        for (const Vec3& velocity : state.velocity) {
            fastest = std::max(fastest, norm(velocity));
            most_unlike = std::max(most_unlike, norm(velocity - state.velocity[0]));
        }
        const auto dt = static_cast<float>(scene_.dt);
        strain += most_unlike * dt / scene_.spacing;
        touched = near_wall(forcing.boundary.empty() ? scene_.boundary : forcing.boundary, state, fastest * dt);
        if (!touched) ++free_steps;
    }

    bool touched = false;
    size_t free_steps = 0;
    float strain = 0;  ///< a bound on how far particles have moved against the first, in spacings

private:
    /// The search reaches as deep as a particle can sink in one step.
    bool near_wall(const Boundary& boundary, const State& state, float step) const {
        if (boundary.empty()) return false;
        Walls walls;
        walls.build(boundary, wall_reach * scene_.spacing + step, scene_.dimension, scene_.box.period());
        std::vector<uint32_t> found;
        return std::ranges::any_of(state.position, [&](Vec3 position) {
            const auto gap = walls.gap(position, found);
            return gap && gap->distance < wall_reach * scene_.spacing;
        });
    }

    const Scene& scene_;
};

struct LastState final : FrameSink {
    void write(const State& next, const Forcing&) override { state = next; }
    State state;
};

Vec3 center_after(Stepper& stepper, const Candidate& candidate, size_t steps) {
    LastState last;
    rollout(stepper, candidate, candidate.start() + steps + 1, last);
    return BodyMotion(candidate.scene(), last.state).center;
}

}  // namespace

FreeFlight free_flight(const DesignJob& job, const Candidate& candidate, double ceiling) {
    const Scene& scene = candidate.scene();
    if (!scene.prescribed.empty()) return {};
    Ballistic flight(scene), again(scene);
    center_after(flight, candidate, job.space.frames - 1 - candidate.start());
    if (job.space.drawn == nullptr &&
        (flight.touched || run_candidate(again, candidate, job.goal, job.space.frames).loss > ceiling))
        return {};
    // Within the stride of a landing, the model's frames are already blended towards it.
    const size_t steps = flight.free_steps - (flight.touched ? flight.free_steps % job.space.model.spec.stride : 0);
    const Vec3 drift = center_after(*job.make_stepper(scene), candidate, steps) - center_after(again, candidate, steps);
    return {norm(drift), !flight.touched && flight.strain < unnoticed_strain && scene.topology.empty()};
}

}  // namespace mote
