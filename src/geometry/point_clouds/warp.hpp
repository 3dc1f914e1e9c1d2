#pragma once

#include "geometry/point_clouds/surface.hpp"
#include "geometry/walls.hpp"

namespace mote {

/// Linear least squares for a displacement d of each particle. A row asks that sum(slope . d[particle]) = target.
/// Prescribed particles stay. The scene and the positions must outlive it.
class Warp {
public:
    Warp(const Scene& scene, std::span<const Vec3> position) : scene_(scene), position_(position) {}

    /// All of the gaps together weigh about as much as one row for each particle on the surface.
    void close_gaps(const Gaps& gaps);

    /// Pairs keep their distances, which leaves rigid motion free.
    void keep_distances(std::span<const Edge> pairs, float weight);

    /// Pairs move alike.
    void keep_offsets(std::span<const Edge> pairs, float weight);

    /// The density that the pairs give each particle stays, or comes down to the ceiling.
    void keep_density(std::span<const Edge> pairs, float ceiling, float weight);

    void leave_walls(const Walls& walls, float clearance);

    /// By conjugate gradients, with a slight preference for not moving.
    std::vector<Vec3> solve(size_t iterations) const;

private:
    struct Term {
        uint32_t particle;
        Vec3 slope;
    };
    struct Row {
        size_t end;  ///< in `terms_`
        float target, weight;
    };

    void add_term(uint32_t particle, Vec3 slope);
    void end_row(float target, float weight) { rows_.push_back({terms_.size(), target, weight}); }

    /// The transposed rows times the weighted value(row, its product with d).
    template <class Value>
    std::vector<Vec3> pull_back(std::span<const Vec3> d, const Value& value) const;

    const Scene& scene_;
    std::span<const Vec3> position_;
    std::vector<Term> terms_;
    std::vector<Row> rows_;
};

/// Each pair of particles that are under 1.6 spacings apart, once.
std::vector<Edge> near_pairs(std::span<const Vec3> position, float spacing);

/// From those pairs, in no particular unit.
std::vector<float> pair_densities(std::span<const Vec3> position, std::span<const Edge> pairs, float spacing);

}  // namespace mote
