#include "physics/solvers/vbd_bending.hpp"
#include "physics/solvers/vbd_energy.hpp"

namespace mote::vbd {
namespace {

/// A triangle as seen from one vertex. A Vec3d has a number for each side: to `a`, to `b`, and from `a` to `b`.
struct Corner {
    uint32_t a, b;
    Vec3d to_a, to_b;  ///< tension over length of that side, for a unit change in each squared length
    Vec3d rest;        ///< squared lengths
    Vec3d slack;       ///< the squared lengths that are free of stress, elastic and viscous, in this substep
};

inline Vec3d squared_sides(Vec3d a, Vec3d b) { return {squared_norm(a), squared_norm(b), squared_norm(b - a)}; }

/// Green's strain is E = -1/4 sum s_ij (g_i g_j^T + g_j g_i^T), for changes s of the squared lengths and gradients g of
/// the shape functions. The tension over length of a side is 2 k A E : dE/ds.
Corner corner_at_rest(uint32_t vertex, uint32_t a, uint32_t b, double stiffness, Points rest) {
    const Vec3d to_a = rest[a] - rest[vertex], to_b = rest[b] - rest[vertex], normal = cross(to_a, to_b);
    const double inverse = 1 / squared_norm(normal), scale = stiffness * norm(normal) / 8;
    const Vec3d ga = inverse * cross(to_b, normal), gb = inverse * cross(normal, to_a), g = Vec3d{} - ga - gb;
    const auto row = [&](Vec3d p, Vec3d q) {
        const auto with = [&](Vec3d r, Vec3d s) { return dot(p, r) * dot(q, s) + dot(p, s) * dot(q, r); };
        return scale * Vec3d{with(g, ga), with(g, gb), with(ga, gb)};
    };
    return {a, b, row(g, ga), row(g, gb), squared_sides(to_a, to_b), {}};
}

/// A St Venant-Kirchhoff membrane without Poisson's effect, Psi = k/2 |E|^2, written in squared side lengths
/// (Delingette, 2008), with the viscous stress damping k E'.
class ClothEnergy final : public Energy {
public:
    ClothEnergy(const Scene& scene, const Fabric& fabric, Points rest)
        : bending_(scene, fabric, rest), corners_(scene.size()) {
        const double mass = total_mass(scene);
        for (const auto& face : scene.topology.faces) {
            for (size_t k = 0; k < 3; ++k) {
                const Corner& corner = corners_[face[k]].emplace_back(
                    corner_at_rest(face[k], face[(k + 1) % 3], face[(k + 2) % 3], fabric.stretch_stiffness, rest));
                const auto [aa, bb, across] = corner.rest;
                stiffness_ += (corner.to_a.x * aa + corner.to_b.y * bb + corner.to_a.y * (aa + bb - across)) / mass;
            }
        }
        damping_ = std::min<double>(fabric.damping, max_membrane_damping / std::sqrt(stiffness_));
    }

    Rates rates() const override { return {stiffness_, damping_ * stiffness_, bending_.longest_substep()}; }

    void begin_substep(Points start, Points velocity, double dt, std::span<Block> blocks) override {
        bending_.add_forces(start, velocity, blocks);
        gain_ = 1 + damping_ / dt;
        const double share = 1 / gain_;
        for (size_t i = 0; i < corners_.size(); ++i) {
            for (Corner& corner : corners_[i]) {
                const Vec3d sides = squared_sides(start[corner.a] - start[i], start[corner.b] - start[i]);
                corner.slack = sides + share * (corner.rest - sides);
            }
        }
    }

    void add_terms(size_t vertex, Points, Points position, Block& block) const override {
        Block sum = block;
        double tension = 0;
        for (const Corner& corner : corners_[vertex]) {
            const Vec3d a = position[corner.a] - position[vertex], b = position[corner.b] - position[vertex];
            const Vec3d change = gain_ * (squared_sides(a, b) - corner.slack);
            const double along_a = dot(corner.to_a, change), along_b = dot(corner.to_b, change);
            sum.force += along_a * a + along_b * b;
            tension += along_a + along_b;
            // p a a^T + q b b^T + r (a b^T + b a^T), with the mixed term written by (b - a)(b - a)^T
            const double twice = 2 * gain_, mixed = corner.to_a.y;
            sum.hessian.add_outer(twice * (corner.to_a.x + mixed), a);
            sum.hessian.add_outer(twice * (corner.to_b.y + mixed), b);
            sum.hessian.add_outer(-twice * mixed, b - a);
        }
        sum.hessian.add_identity(std::max(tension, 0.0));
        block = sum;
    }

private:
    /// In units of 1 / w of a vertex. Stretching is overdamped by then, and more would only slow the iterations.
    static constexpr double max_membrane_damping = 6;

    Bending bending_;
    PerVertex<Corner> corners_;
    double stiffness_ = 0;  ///< w^2 of a vertex in the plane
    double damping_ = 0;
    double gain_ = 1;  ///< of the stiffness, by viscosity
};

}  // namespace

std::unique_ptr<Energy> make_cloth_energy(const Scene& scene, const Fabric& fabric) {
    return std::make_unique<ClothEnergy>(scene, fabric, rest_positions(scene));
}

}  // namespace mote::vbd
