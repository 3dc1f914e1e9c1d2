#include "physics/solvers/vbd_contact.hpp"

namespace mote::vbd {
namespace {

// In spacings. Edges are thinner, so that they stay inactive between flat layers. The skin is that of a Verlet list.
constexpr double face_thickness = 0.3, edge_thickness = 0.22, skin = 0.4;

constexpr double min_distance_fraction = 0.15;  // of the thickness: the force grows no further below this

double fastest_relative_speed(Points velocity) {
    Vec3d mean;
    for (const Vec3d& v : velocity) mean += v;
    mean = 1 / static_cast<double>(velocity.size()) * mean;
    double squared = 0;
    for (const Vec3d& v : velocity) squared = std::max(squared, squared_norm(v - mean));
    return 2 * std::sqrt(squared);
}

}  // namespace

SelfContacts::SelfContacts(const Scene& scene, Points initial, double stiffness, double friction)
    : finder_(scene),
      initial_(initial.begin(), initial.end()),
      spacing_(scene.spacing),
      stiffness_(stiffness),
      friction_(friction),
      mass_(total_mass(scene) / static_cast<double>(scene.size())) {}

void SelfContacts::begin_substep(Points start, Points velocity, double dt) {
    max_friction_stiffness_ = mass_ / (dt * dt);
    travel_ += dt * fastest_relative_speed(velocity);
    if (travel_ > skin * spacing_) find_candidates(start);
    contacts_.clear();
    for (Candidate& candidate : candidates_) {
        if (candidate.due <= travel_) narrow_phase(candidate, start, dt);
    }
}

void SelfContacts::find_candidates(Points position) {
    travel_ = 0;
    candidates_.clear();
    for (const Pair& pair : finder_.find(position, (face_thickness + skin) * spacing_)) {
        double thickness = (pair.edges ? edge_thickness : face_thickness) * spacing_;
        const double distance = norm(separation_of(pair, position).vector);
        if (distance > thickness + skin * spacing_) continue;
        if (norm(initial_[pair.vertex[0]] - initial_[pair.vertex[2]]) < 3 * spacing_) {
            thickness = std::clamp(0.9 * norm(separation_of(pair, initial_).vector), thickness / 10, thickness);
        }
        candidates_.push_back({pair, thickness, distance - thickness});
    }
}

void SelfContacts::narrow_phase(Candidate& candidate, Points position, double dt) {
    const auto [weight, vector] = separation_of(candidate.pair, position);
    const double distance = norm(vector), thickness = candidate.thickness;
    candidate.due = travel_ + distance - thickness;
    if (distance >= thickness || distance == 0) return;
    const double ratio = thickness / std::max(distance, min_distance_fraction * thickness);
    const double dashpot = std::sqrt(stiffness_ * mass_) / 2;
    contacts_.push_back({candidate.pair.vertex, weight, 1 / distance * vector, stiffness_ * thickness * (ratio - 1),
                         stiffness_ * ratio * ratio + dashpot / dt});
}

void SelfContacts::add_terms(Points start, Points position, std::span<Block> blocks) const {
    for (const Contact& contact : contacts_) {
        Vec3d moved;
        for (size_t k = 0; k < 4; ++k) {
            moved += contact.weight[k] * (position[contact.vertex[k]] - start[contact.vertex[k]]);
        }
        const double normal_motion = dot(moved, contact.normal);
        const double normal_force = std::max(contact.normal_force - contact.stiffness * normal_motion, 0.0);
        const Vec3d slip = moved - normal_motion * contact.normal;
        const double drag = std::min(friction_ * normal_force / (norm(slip) + 1e-30), max_friction_stiffness_);
        const Vec3d force = normal_force * contact.normal - drag * slip;
        for (size_t k = 0; k < 4; ++k) {
            // The weights' sizes add up to 2, so 2 |w| in place of w^2 would bound the Hessian when all four move at
            // once. Above half of that converges; the bound itself is so slow that tight knots shake.
            const double share = 1.2 * std::abs(contact.weight[k]);
            Block& block = blocks[contact.vertex[k]];
            block.force += contact.weight[k] * force;
            block.hessian.add_identity(share * drag);
            block.hessian.add_outer(share * (contact.stiffness - drag), contact.normal);
        }
    }
}

}  // namespace mote::vbd
