#include "evaluation/baseline.hpp"

#include "geometry/walls.hpp"

namespace mote {
namespace {

class NoInteraction final : public Stepper {
public:
    explicit NoInteraction(const Scene& scene) : scene_(scene) {}

    void advance(const Forcing& forcing, State& state) override {
        predict(scene_, forcing, state);
        // The search must reach as deep as a particle can sink in one step, or a fast one would fall through.
        float fastest = 0;
        for (const Vec3& velocity : state.velocity) fastest = std::max(fastest, norm(velocity));
        const float needed = 2 * scene_.spacing + fastest * static_cast<float>(scene_.dt);
        if (needed > reach_ || scene_.boundary_moves) {
            reach_ = 1.25F * needed;
            walls_.build(forcing.boundary.empty() ? scene_.boundary : forcing.boundary, reach_, scene_.dimension,
                         scene_.box.period());
        }
        for (size_t i = 0; i < state.size(); ++i) {
            if (scene_.is_prescribed(i)) continue;
            if (const auto sample = walls_.project(state.position[i], state.velocity[i], 0, found_)) {
                state.velocity[i] = walls_.boundary().velocity_of(*sample);
                ++projections_;
            }
        }
    }

    size_t projections() const override { return projections_; }

private:
    const Scene& scene_;
    Walls walls_;
    float reach_ = 0;
    std::vector<uint32_t> found_;
    size_t projections_ = 0;
};

}  // namespace

std::unique_ptr<Stepper> make_no_interaction(const Scene& scene) { return std::make_unique<NoInteraction>(scene); }

}  // namespace mote
