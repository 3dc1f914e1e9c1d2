#pragma once

#include <span>
#include <vector>

#include "kernels/walls.hpp"
#include "model/model.hpp"

// The predictor for bodies with a topology. In one step, stress crosses far more edges than the network can see along,
// so the edges first act as damped springs between walls with friction, and the network corrects that.
namespace mote {

/// Scales::springs holds, for each of these in turn, its logarithm and that one's slope in each normalised attribute.
enum SpringTrait : uint8_t { spring_stiffness, spring_damping, spring_bending, spring_friction };
inline constexpr size_t spring_traits = 4;

/// Each particle's nearest wall is looked up this many times in a step.
inline constexpr size_t contact_stages = 4;

/// A particle that starts a stage behind a wall is left this share of its depth, rather than shot out in a substep.
inline constexpr float contact_patience = 0.98F;
inline constexpr float slip_epsilon = 1e-16F;

/// What stays the same over a trajectory. Gains are impulses in a substep, capped so that no substep is unstable.
struct SpringNet {
    SpringNet() = default;

    /// `attributes` has a row for each particle, with the model's normalised attributes last.
    SpringNet(const Model& model, const Scene& scene, ConstMatrix attributes);

    struct Spring {
        uint32_t a, b;
        float length, stiffness, damping;
    };

    /// Holds a weighted sum of positions at zero: that of a flat sheet's vertex less the mean of its neighbours.
    struct Bend {
        size_t begin, end;  ///< in `terms`
        float stiffness, damping;
    };
    struct Term {
        uint32_t particle;
        float weight;
    };

    bool empty() const { return springs.empty(); }

    std::vector<Spring> springs;
    std::vector<Bend> bends;
    std::vector<Term> terms;
    std::vector<float> mobility, friction;  ///< for each particle; the first is 1 / mass, or 0 if it is prescribed
    size_t substeps = 0;                    ///< in each contact stage
    float substep = 0, clearance = 0;
};

/// Runs a net for a step. Allocates only the first time.
class SpringRun {
public:
    /// A particle x, measured from the origin, must keep normal . x >= offset. The normal is zero away from walls.
    struct Contact {
        Vec3 normal, velocity;
        float offset = 0;  ///< at the start of the stage
    };

    /// `state` is the start of the step. Replaces the free particles' rows of `predicted`.
    void advance(const SpringNet& net, const Scene& scene, const Forcing& forcing, const Walls& walls, const State& state, State& predicted);

    Vec3 origin() const { return origin_; }
    std::span<const Contact> contacts(size_t stage) const { return contacts_[stage]; }

private:
    void find_contacts(const SpringNet& net, const Scene& scene, const Walls& walls, size_t stage);
    void pull(const SpringNet& net);
    void move(const SpringNet& net, size_t stage, float time);

    Vec3 origin_;
    std::vector<Vec3> position_, velocity_, impulse_, kick_;
    std::array<std::vector<Contact>, contact_stages> contacts_;
    std::vector<float> offsets_;  ///< of the present stage's contacts, less the depth that is let be
    std::vector<uint32_t> found_;
};

}  // namespace mote
