#include "physics/springs/spring_net.hpp"

#include <algorithm>
#include <numeric>

namespace mote {
namespace {

// A substep is stable while stiffness + 2 damping stays below 4, each as a fraction of the impulse that would stop the
// highest mode. These are the limits of each term.
constexpr float max_spring = 2, max_cell = 2.4F, max_damping = 0.6F, max_bending = 0.1F;

/// A smooth minimum: x for small x, and never above `limit`.
float saturated(float x, float limit) { return x / std::hypot(1.0F, x / limit); }

/// Affine weights of the neighbours that reproduce the vertex; empty at a corner or where the sheet is curved. They are
/// the component of (1, 1, ...) orthogonal to the columns of the offsets, by Gram-Schmidt.
std::vector<float> flat_weights(const std::vector<Vec3>& offsets, float squared_length) {
    const auto inner = [](const auto& a, const auto& b) {
        return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F);
    };
    std::array<std::vector<float>, 4> columns;
    for (size_t axis = 0; axis < 4; ++axis) {
        for (const Vec3& offset : offsets) columns[axis].push_back(axis < 3 ? offset[axis] : 1);
    }
    for (size_t axis = 0; axis < 3; ++axis) {
        const float squared = inner(columns[axis], columns[axis]);
        for (size_t later = axis + 1; squared > 1e-2F * squared_length && later < 4; ++later) {
            const float share = inner(columns[later], columns[axis]) / squared;
            for (size_t k = 0; k < offsets.size(); ++k) columns[later][k] -= share * columns[axis][k];
        }
    }
    std::vector<float>& weights = columns[3];
    const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
    if (sum < 0.5F) return {};
    Vec3 residual;
    for (size_t k = 0; k < offsets.size(); ++k) residual += (weights[k] /= sum) * offsets[k];
    return squared_norm(residual) < 1e-4F * squared_length ? weights : std::vector<float>();
}

class NetBuilder {
public:
    NetBuilder(const SpringModel& model, const Scene& scene, ConstMatrix attributes, SpringNet& net)
        : scene_(scene),
          rest_(scene.topology.rest),
          net_(net),
          radius_(model.radius),
          speed_(radius_ / static_cast<float>(scene.dt)),
          parameters_(scene.size()),
          incident_(scene.size()) {
        const size_t count = attributes.cols;
        for (size_t i = 0; i < scene.size(); ++i) {
            for (size_t which = 0; which < spring_parameters; ++which) {
                const float* coefficients = &model.coefficients[which * (count + 1)];
                const float* own = attributes[i];
                parameters_[i][which] = std::exp(std::min(
                    std::inner_product(coefficients + 1, coefficients + 1 + count, own, coefficients[0]), 20.0F));
            }
            net.mobility.push_back(scene.is_prescribed(i) ? 0 : 1 / scene.mass[i]);
            net.friction.push_back(parameters_[i][spring_friction]);
            net.standoff.push_back(model.clearance + radius_ * std::min(parameters_[i][spring_standoff], 0.2F));
        }
        for (const auto [a, b] : scene.topology.edges) spring_between(a, b);
    }

    void build() {
        add_cells();
        add_springs();
        limit_damping();
        if (scene_.topology.faces.empty() || !scene_.topology.tets.empty()) return;
        for (uint32_t i = 0; i < scene_.size(); ++i) add_bend(i);
    }

private:
    using Tet = std::array<uint32_t, 4>;
    struct Link {
        uint32_t particle;
        size_t spring;
    };

    SpringNet::Spring& spring_between(uint32_t a, uint32_t b) {
        const auto known = std::ranges::find(incident_[a], b, &Link::particle);
        if (known != incident_[a].end()) return net_.springs[known->spring];
        incident_[a].push_back({b, net_.springs.size()});
        incident_[b].push_back({a, net_.springs.size()});
        return net_.springs.emplace_back(SpringNet::Spring{a, b, norm(rest_[b] - rest_[a]), 0, 0, 0});
    }

    /// The geometric mean over some particles.
    float parameter(SpringParameter which, std::span<const uint32_t> particles) const {
        float sum = 0;
        for (const uint32_t i : particles) sum += std::log(parameters_[i][which]);
        return std::exp(sum / static_cast<float>(particles.size()));
    }

    /// The gains of a spring and of its dashpot, for this much mass.
    std::pair<float, float> gains(std::span<const uint32_t> particles, float mass, float length) const {
        const float stiffness =
            parameter(spring_stiffness, particles) * mass * std::pow(speed_ / length, 2.0F) * net_.substep;
        return {stiffness, stiffness * parameter(spring_damping, particles) * static_cast<float>(scene_.dt)};
    }

    float determinant(const Tet& tet) const { return 6 * signed_volume(rest_, tet); }

    void add_cells() {
        std::vector<float> volumes(scene_.size());  // of the tetrahedra at each particle
        std::vector<Tet> tets;
        for (Tet tet : scene_.topology.tets) {
            if (determinant(tet) < 0) std::swap(tet[0], tet[1]);
            if (determinant(tet) < 1e-4F * std::pow(norm(rest_[tet[1]] - rest_[tet[0]]), 3.0F)) continue;  // flat
            for (const uint32_t i : tets.emplace_back(tet)) volumes[i] += determinant(tet) / 6;
        }
        double mass = 0, volume = 0;
        for (size_t i = 0; i < scene_.size(); ++i) {
            mass += volumes[i] > 0 ? scene_.mass[i] : 0;
            volume += volumes[i] / 4;
        }
        for (const Tet& tet : tets) add_cell(tet, static_cast<float>(mass / volume), volumes);
    }

    /// The shear modulus is that which springs of the same stiffness would give.
    void add_cell(const Tet& tet, float density, std::span<const float> volumes) {
        const Vec3 u = rest_[tet[1]] - rest_[tet[0]], v = rest_[tet[2]] - rest_[tet[0]],
                   w = rest_[tet[3]] - rest_[tet[0]];
        const float size = determinant(tet), volume = size / 6, h = net_.substep, ratio = parameter(spring_bulk, tet);
        std::array<Vec3, 4> slope{{{}, cross(v, w) / size, cross(w, u) / size, cross(u, v) / size}};
        slope[0] = -(slope[1] + slope[2] + slope[3]);
        float load = 0;
        for (size_t k = 0; k < 4; ++k)
            load += (1 + ratio) * squared_norm(slope[k]) * volumes[tet[k]] / scene_.mass[tet[k]];
        const float shear =
            h * std::min(parameter(spring_stiffness, tet) * density * speed_ * speed_ / 15, max_cell / (load * h * h));
        net_.cells.push_back({tet[0], tet[1], tet[2], tet[3], shear * (1 + ratio) / 6, shear * ratio / (6 * size)});
        for (size_t a = 0; a < 4; ++a) {
            for (size_t b = 0; b < a; ++b) {
                SpringNet::Spring& spring = spring_between(tet[a], tet[b]);
                spring.length = 0;
                spring.stiffness -= shear * volume * dot(slope[a], slope[b]);
                spring.damping += gains(tet, density * volume / 6, norm(rest_[tet[b]] - rest_[tet[a]])).second;
            }
        }
    }

    /// An edge outside any tetrahedron takes an equal share of the masses at its ends.
    void add_springs() {
        for (SpringNet::Spring& spring : net_.springs) {
            if (spring.length == 0) continue;
            const auto share = [&](uint32_t i) { return scene_.mass[i] / static_cast<float>(incident_[i].size()); };
            const float first = share(spring.a), second = share(spring.b);
            std::tie(spring.stiffness, spring.damping) =
                gains(std::array{spring.a, spring.b}, first + second, spring.length);
            spring.stiffness =
                saturated(spring.stiffness, max_spring * first * second / (first + second) / net_.substep);
        }
    }

    /// Lowers each dashpot's response at the Nyquist frequency of the substeps, and keeps its steady response. The
    /// edges of a solid point in all directions, so at most about half of them oppose any one motion.
    void limit_damping() {
        std::vector<float> load(scene_.size());
        for (const SpringNet::Spring& spring : net_.springs) {
            for (const uint32_t i : {spring.a, spring.b})
                load[i] += (spring.length == 0 ? 1.0F : 2.0F) * spring.damping / scene_.mass[i];
        }
        for (SpringNet::Spring& spring : net_.springs) {
            const float excess = std::max(std::max(load[spring.a], load[spring.b]) / max_damping, 1.0F);
            spring.memory = (excess - 1) / (excess + 1);
            spring.damping *= 2 / (excess + 1);
        }
    }

    void add_bend(uint32_t i) {
        std::vector<Vec3> offsets;
        float squared = 0, lightest = scene_.mass[i];
        for (const Link link : incident_[i]) {
            squared += squared_norm(offsets.emplace_back(rest_[link.particle] - rest_[i])) /
                       static_cast<float>(incident_[i].size());
            lightest = std::min(lightest, scene_.mass[link.particle]);
        }
        const std::vector<float> weights = flat_weights(offsets, squared);
        if (weights.empty()) return;
        const float h = net_.substep, limit = max_bending * lightest;
        const float gain =
            h * parameters_[i][spring_bending] * scene_.mass[i] * std::pow(4 * speed_ * radius_ / squared, 2.0F);
        net_.bends.push_back(
            {net_.terms.size(), net_.terms.size() + 1 + weights.size(), saturated(gain, limit / h),
             saturated(gain * parameters_[i][spring_damping] * static_cast<float>(scene_.dt), limit / 2)});
        net_.terms.push_back({i, -1});
        for (size_t n = 0; n < weights.size(); ++n) net_.terms.push_back({incident_[i][n].particle, weights[n]});
    }

    const Scene& scene_;
    const std::vector<Vec3>& rest_;
    SpringNet& net_;
    float radius_, speed_;
    std::vector<std::array<float, spring_parameters>> parameters_;
    std::vector<std::vector<Link>> incident_;
};

}  // namespace

SpringNet::SpringNet(const SpringModel& model, const Scene& scene, ConstMatrix attributes)
    : substeps(model.substeps), substep(static_cast<float>(scene.dt) / static_cast<float>(substeps * contact_stages)) {
    NetBuilder(model, scene, attributes, *this).build();
}

}  // namespace mote
