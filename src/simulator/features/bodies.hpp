#pragma once

#include <optional>
#include <span>
#include <vector>

#include "geometry/pair_list.hpp"
#include "geometry/swept_walls.hpp"
#include "kernels/exchange.hpp"
#include "simulator/model/model.hpp"

namespace mote {

/// Distances from the end of a particle's predicted path to a wall. Within `touch`, the wall supports the particle's
/// body. It then acts in full on that body's particles within `near`, and not at all beyond `far`.
struct WallReach {
    WallReach(const ModelOutline& model, const Scene& scene);

    float touch, near, far;
};

/// The radius within which two particles exchange impulses, and belong to one body.
float pair_radius(const ModelOutline& model);

/// Times (1 - e²)², the weights of the neighbours within that radius sum to about 1 in the bulk.
float pair_normalisation(const ModelOutline& model, const Scene& scene);

/// The connected bodies of one step, and what each rests on. They define the velocity that is "at rest" for each
/// particle, so that no absolute one is needed. Allocates only the first time.
class Bodies {
public:
    struct Body {
        double mass = 0;
        bool supported = false;  ///< it touches a wall or has a handle; otherwise it is free
        bool dropping = false;   ///< some of it is falling away from an overhang, which is no support
        Vec3 velocity;           ///< the mean of its supports', or of its own as the step begins
        float spread = 0;        ///< how far the velocity of a support is from that, at most
    };

    struct Input {
        const ModelOutline& model;
        const Scene& scene;
        const State &start, &predicted;
        const SweptWalls& walls;
        const Boundary& boundary;  ///< that they were made from
        float duration;
    };

    /// Edges always join particles. Without `by_distance` nothing else does, and there is no crowding.
    void find(const Input& input, bool by_distance);

    /// For pooled tokens, which find their own: `labels` number the `count` bodies, and `walls` has the nearest wall
    /// that each particle's path touches. It takes the vectors' contents.
    void adopt(const Input& input, size_t count, std::vector<uint32_t>& labels,
               std::vector<std::optional<SweptWalls::Gap>>& walls);

    std::span<const Body> all() const { return bodies_; }
    uint32_t index(size_t particle) const { return label_[particle]; }
    const Body& of(size_t particle) const { return bodies_[label_[particle]]; }

    /// That of the nearest wall or handle which its body touches, or of its body if that is free.
    Vec3 rest_velocity(size_t particle) const { return rest_velocity_[particle]; }

    /// The wall that can reach it.
    const std::optional<SweptWalls::Gap>& wall(size_t particle) const { return walls_[particle]; }

    /// The number density within the pair radius, over the usual one.
    float crowding(size_t particle) const { return crowding_[particle]; }

    /// Calls visit(neighbours) for each image of the box. The particle is among its own.
    template <class Visit>
    void each_image(uint32_t particle, const PairPoint* points, const Visit& visit) const {
        pairs_.each_image(particle, [&](const PeriodicSearch::Image& image) {
            visit(PairNeighbours{image.points, image.positions, image.center, 1 / radius_, particle, points});
        });
    }

private:
    void join(const Input& input, bool by_distance);
    void find_walls(const Input& input);
    void mark_supported(const Input& input, float touch);
    void find_supports(const Input& input, float touch);
    void share_supports(const Input& input);
    void find_rest_velocities(const Input& input);
    void spread_supports(const Input& input, bool by_distance);
    Vec3 velocity_from(const Input& input, uint32_t support, size_t particle) const;

    PairList pairs_;
    float radius_ = 1;
    std::vector<Body> bodies_;
    std::vector<uint32_t> label_, support_, queue_;
    std::vector<std::array<double, 4>> sums_;
    std::vector<Vec3> rest_velocity_;
    std::vector<std::optional<SweptWalls::Gap>> walls_;
    std::vector<float> crowding_;
};

}  // namespace mote
