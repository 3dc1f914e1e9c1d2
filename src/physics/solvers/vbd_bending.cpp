#include "physics/solvers/vbd_bending.hpp"

#include <map>

namespace mote::vbd {
namespace {

struct Dihedral {
    double cosine, sine;            ///< of the angle, both times 4 A1 A2
    std::array<Vec3d, 4> gradient;  ///< of the angle
};

inline Dihedral dihedral_of(const Bending::Hinge& hinge, Points x) {
    const Vec3d base = x[hinge.vertex[0]], edge = x[hinge.vertex[1]] - base;
    const Vec3d left = x[hinge.vertex[2]] - base, right = x[hinge.vertex[3]] - base;
    const Vec3d left_normal = cross(edge, left), right_normal = cross(right, edge);
    const double squared = squared_norm(edge) + 1e-30, length = std::sqrt(squared), inverse = 1 / squared;
    const Vec3d on_left = length / std::max(squared_norm(left_normal), hinge.min_area) * left_normal;
    const Vec3d on_right = length / std::max(squared_norm(right_normal), hinge.min_area) * right_normal;
    const Vec3d on_end = -inverse * (dot(left, edge) * on_left + dot(right, edge) * on_right);
    return {dot(left_normal, right_normal),
            length * dot(left_normal, right),
            {Vec3d{} - on_left - on_right - on_end, on_end, on_left, on_right}};
}

Bending::Hinge hinge_at_rest(const std::array<uint32_t, 4>& vertex, double bending_stiffness, Points rest) {
    const Vec3d base = rest[vertex[0]], edge = rest[vertex[1]] - base;
    const double left = norm(cross(edge, rest[vertex[2]] - base)), right = norm(cross(edge, rest[vertex[3]] - base));
    const Dihedral dihedral = dihedral_of({vertex}, rest);
    return {vertex, 4 * bending_stiffness / 3, dihedral.cosine / (left * right), dihedral.sine / (left * right),
            0.5 * std::pow(std::min(left, right), 2)};
}

}  // namespace

Bending::Bending(const Scene& scene, const Fabric& fabric, Points rest) : damping_(fabric.damping) {
    std::map<Edge, uint32_t> first_tip;
    for (const auto& face : scene.topology.faces) {
        for (size_t corner = 0; corner < 3; ++corner) {
            const auto [a, b] = std::minmax(face[(corner + 1) % 3], face[(corner + 2) % 3]);
            const auto [tip, is_new] = first_tip.try_emplace({a, b}, face[corner]);
            if (is_new) continue;
            hinges_.push_back(hinge_at_rest({a, b, tip->second, face[corner]}, fabric.bending_stiffness, rest));
        }
    }
    longest_substep_ = stable_substep(scene, rest);
}

/// Explicit steps are stable while w^2 (dt^2 + 2 damping dt) < 4. This leaves a margin, with w by Gershgorin's bound.
double Bending::stable_substep(const Scene& scene, Points rest) const {
    std::vector<double> squared_frequency(scene.size());
    for (const Hinge& hinge : hinges_) {
        const Dihedral dihedral = dihedral_of(hinge, rest);
        double total = 0;
        for (const Vec3d& gradient : dihedral.gradient) total += norm(gradient);
        for (size_t k = 0; k < 4; ++k) {
            const uint32_t i = hinge.vertex[k];
            squared_frequency[i] += hinge.stiffness * norm(dihedral.gradient[k]) * total / scene.mass[i];
        }
    }
    return std::sqrt(damping_ * damping_ + 2.5 / std::ranges::max(squared_frequency)) - damping_;
}

void Bending::add_forces(Points position, Points velocity, std::span<Block> blocks) const {
    for (const Hinge& hinge : hinges_) {
        const Dihedral dihedral = dihedral_of(hinge, position);
        const double cosine = dihedral.cosine * hinge.rest_cosine + dihedral.sine * hinge.rest_sine;
        const double sine = dihedral.sine * hinge.rest_cosine - dihedral.cosine * hinge.rest_sine;
        const double scale = std::sqrt(cosine * cosine + sine * sine);
        const double chord = std::copysign(std::sqrt(std::max(2 - 2 * cosine / (scale + 1e-60), 0.0)), sine);
        double angle_rate = 0;
        for (size_t k = 0; k < 4; ++k) angle_rate += dot(dihedral.gradient[k], velocity[hinge.vertex[k]]);
        const double moment = hinge.stiffness * (chord + damping_ * angle_rate);
        for (size_t k = 0; k < 4; ++k) blocks[hinge.vertex[k]].force -= moment * dihedral.gradient[k];
    }
}

}  // namespace mote::vbd
