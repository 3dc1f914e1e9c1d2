#include <fmt/format.h>

#include "core/error.hpp"
#include "physics/solvers/vbd_energy.hpp"

namespace mote::vbd {
namespace {

constexpr double max_inverted = 0.2;  // as a share of the tetrahedra

/// The face of a tetrahedron that lies across from a vertex, wound so that its normal points to the vertex.
struct Opposite {
    std::array<uint32_t, 3> face;
    double inverse_volume;  ///< 1 / (6 V) at rest

    Vec3d normal(Points x) const { return cross(x[face[1]] - x[face[0]], x[face[2]] - x[face[0]]); }
    double volume_ratio(Vec3d vertex, Points x) const { return inverse_volume * dot(normal(x), vertex - x[face[0]]); }
};

struct Link {
    uint32_t other;
    double stiffness = 0;  ///< -mu sum V grad N_i . grad N_j
    double viscosity = 0;  ///< of the dashpot, over the squared rest length
};

/// Psi = mu/2 (|F|^2 - 3) - mu (J - 1) + (lambda + mu)/2 (J - 1)^2 (Smith et al., 2018). The first term is a Laplacian
/// over the edges and J is linear in each vertex, so one Newton step minimises a block exactly.
///
/// Damping is by dashpots along the edges, which no rigid motion excites. An isotropic network of springs k has
/// Young's modulus sum k l^2 / (6 V); the dashpots are `damping` times the springs that give the solid's modulus.
class SolidEnergy final : public Energy {
public:
    SolidEnergy(const Scene& scene, const Elastic& elastic)
        : mu_(elastic.youngs_modulus / (2.0 * (1.0 + elastic.poisson_ratio))),
          bulk_(mu_ / (1.0 - 2.0 * elastic.poisson_ratio)),
          viscosity_(static_cast<double>(elastic.damping) * elastic.youngs_modulus),
          mass_(total_mass(scene)),
          opposites_(scene.size()),
          links_(scene.size()) {
        const std::vector<Vec3d> rest = rest_positions(scene);
        for (const auto& tet : scene.topology.tets) add_tet(tet, rest);
    }

    Rates rates() const override { return rates_; }

    void begin_substep(Points start, Points, double dt, std::span<Block> blocks) override {
        rate_ = 1 / dt;
        for (size_t i = 0; i < blocks.size(); ++i) {
            Symmetric hessian = blocks[i].hessian;
            for (const Link& link : links_[i]) {
                hessian.add_identity(link.stiffness);
                hessian.add_outer(rate_ * link.viscosity, start[link.other] - start[i]);
            }
            blocks[i].hessian = hessian;
        }
    }

    void add_terms(size_t vertex, Points start, Points position, Block& block) const override {
        Block sum = block;
        const Vec3d here = position[vertex];
        for (const Link& link : links_[vertex]) {
            const Vec3d now = position[link.other] - here, before = start[link.other] - start[vertex];
            sum.force += link.stiffness * now + rate_ * link.viscosity * dot(before, now - before) * before;
        }
        const double bulk = bulk_ / 6, mu = mu_ / 6;
        for (const Opposite& opposite : opposites_[vertex]) {
            const Vec3d normal = opposite.normal(position);
            sum.force += (mu - bulk * (opposite.volume_ratio(here, position) - 1)) * normal;
            sum.hessian.add_outer(bulk * opposite.inverse_volume, normal);
        }
        block = sum;
    }

    void check(Points position) const override {
        size_t corners = 0, inverted = 0;
        for (size_t i = 0; i < position.size(); ++i) {
            corners += opposites_[i].size();
            for (const Opposite& opposite : opposites_[i]) {
                if (opposite.volume_ratio(position[i], position) < 0) ++inverted;
            }
        }
        if (static_cast<double>(inverted) <= max_inverted * static_cast<double>(corners)) return;
        throw Error(Fault::diverged, fmt::format("{} of {} tetrahedra are inside out", inverted / 4, corners / 4));
    }

private:
    Link& link_between(uint32_t vertex, uint32_t other) {
        const auto found = std::ranges::find(links_[vertex], other, &Link::other);
        return found != links_[vertex].end() ? *found : links_[vertex].emplace_back(Link{other});
    }

    void add_tet(const std::array<uint32_t, 4>& tet, Points rest) {
        std::array<Vec3d, 4> gradient;  // of the shape functions
        double volume = 0;
        for (size_t a = 0; a < 4; ++a) {
            Opposite opposite{{tet[(a + 1) % 4], tet[(a + 2) % 4], tet[(a + 3) % 4]}, 1};
            const double signed_volume = opposite.volume_ratio(rest[tet[a]], rest) / 6;
            if (signed_volume < 0) std::swap(opposite.face[1], opposite.face[2]);
            volume = std::abs(signed_volume);
            opposite.inverse_volume = 1 / (6 * volume);
            gradient[a] = opposite.inverse_volume * opposite.normal(rest);
            opposites_[tet[a]].push_back(opposite);
            rates_.stiffness += (mu_ + bulk_ / 3) * volume * squared_norm(gradient[a]) / mass_;
        }
        for (size_t a = 0; a < 4; ++a) {
            for (size_t b = 0; b < 4; ++b) {
                if (a == b) continue;
                const double squared = squared_norm(rest[tet[b]] - rest[tet[a]]),
                             dashpot = viscosity_ * volume / squared;
                Link& link = link_between(tet[a], tet[b]);
                link.stiffness -= mu_ * volume * dot(gradient[a], gradient[b]);
                link.viscosity += dashpot / squared;
                rates_.viscosity += dashpot / (3 * mass_);
            }
        }
    }

    double mu_, bulk_;  ///< bulk_ is lambda + mu
    double viscosity_, mass_;
    double rate_ = 0;  ///< 1 / substep
    Rates rates_;
    PerVertex<Opposite> opposites_;
    PerVertex<Link> links_;
};

}  // namespace

std::unique_ptr<Energy> make_solid_energy(const Scene& scene, const Elastic& elastic) {
    return std::make_unique<SolidEnergy>(scene, elastic);
}

}  // namespace mote::vbd
