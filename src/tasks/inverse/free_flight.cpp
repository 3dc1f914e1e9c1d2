#include "tasks/inverse/free_flight.hpp"

#include <algorithm>

#include "geometry/walls.hpp"

namespace mote {
namespace {

constexpr float wall_reach = 2, negligible_strain = 0.01F;  // spacings

/// Moves particles by external forces alone, and notes when they first come near a wall.
class Ballistic final : public Stepper {
public:
    explicit Ballistic(const Scene& scene) : scene_(scene) {}

    void advance(const Forcing& forcing, State& state) override {
        predict(scene_, forcing, state);
        if (touched) return;
        float fastest = 0, relative_speed = 0;
        for (const Vec3& velocity : state.velocity) {
            fastest = std::max(fastest, norm(velocity));
            relative_speed = std::max(relative_speed, norm(velocity - state.velocity[0]));
        }
        const auto dt = static_cast<float>(scene_.dt);
        strain += relative_speed * dt / scene_.spacing;
        touched = near_wall(forcing.boundary.empty() ? scene_.boundary : forcing.boundary, state, fastest * dt);
    }

    bool touched = false;
    float strain = 0;  ///< a bound on how far particles have moved relative to the first, in spacings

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

}  // namespace

bool flies_undeformed(const DesignJob& job, const Candidate& candidate) {
    const Scene& scene = candidate.scene();
    if (!scene.prescribed.empty() || !scene.topology.empty() || !job.space.model.scales.medium.empty()) return false;
    Ballistic flight(scene);
    run_candidate(flight, candidate, job.goal, job.space.frames);
    return !flight.touched && flight.strain < negligible_strain;
}

}  // namespace mote
