#include "physics/deformable/integrator.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace mote {
namespace {

// Verlet is stable while (frequency times substep)² stays under 4. Impulses need more room, to keep clear of
// resonances.
constexpr float stable = 3, stable_impulse = 2;
constexpr size_t longest_period = 4, retries = 4;
constexpr double most_substeps = 1e6;

// In spacings, within a substep: the travel of parts that may meet, and the kick that shows an instability.
constexpr float longest_travel = 0.2F, largest_kick = 0.4F;
constexpr float longest_substep = 0.04F;  // of the unit of time

}  // namespace

void MeshIntegrator::begin(const Setting& setting, const State& state, std::span<const Vec3> ends) {
    setting_ = setting;
    const Scene& scene = *setting.scene;
    const ElementMesh& mesh = *setting.mesh;
    const Vec3 origin = state.position[0];
    const float per_length = 1 / scene.spacing;
    x0_.resize(mesh.nodes());
    v0_.resize(mesh.nodes());
    for (size_t i = 0; i < state.size(); ++i) {
        x0_[i] = per_length * quad_of(state.position[i] - origin);
        v0_[i] = per_length *
                 quad_of(scene.is_prescribed(i) ? (ends[i] - state.position[i]) / setting.duration : state.velocity[i]);
    }
    const bool remembers = state.memory.size() == mesh.memory_size();
    first_slack_.resize(mesh.channels);
    for (size_t k = 0; k < mesh.channels; ++k) first_slack_[k] = remembers ? Pack::load(&state.memory[8 * k]) : Pack();
    for (size_t b = 0; b < mesh.ballasts.size(); ++b) {
        const auto remembered = [&](size_t first) {
            const float* own = remembers ? &state.memory[8 * mesh.channels + 6 * b + first] : nullptr;
            return remembers ? Quad{own[0], own[1], own[2], 0} : Quad{};
        };
        x0_[state.size() + b] = mean_over(mesh.ballasts[b], [&](uint32_t i) { return x0_[i]; }) + remembered(0);
        v0_[state.size() + b] = mean_over(mesh.ballasts[b], [&](uint32_t i) { return v0_[i]; }) + remembered(3);
    }
    walls_.begin({setting.walls, mesh.exposed, origin, scene.spacing, setting.duration}, x0_);
}

std::array<MeshIntegrator::Member, 4> MeshIntegrator::members_for(size_t kind) {
    using Own = Adjustment<float>;
    if (bends(kind)) return {&Own::bending, nullptr, &Own::bending_viscosity, &Own::bending_yield};
    return {&Own::stiffness, &Own::branch, &Own::viscosity, &Own::yield};
}

/// An element belongs to the patch of its first corner.
MeshIntegrator::Factors MeshIntegrator::factors_of(size_t kind, size_t batch) const {
    Factors factors;
    if (drive_.patches.empty()) return factors;
    const ElementSet& set = setting_.mesh->sets[kind];
    const std::array members = members_for(kind);
    const std::array packs{&factors.stiffness, &factors.branch, &factors.viscosity, &factors.yield};
    for (size_t lane = 0; lane < 8; ++lane) {
        const Adjustment<float>& own = drive_.patches[drive_.patch_of[set.nodes[batch * set.corners][lane]]];
        for (size_t k = 0; k < packs.size(); ++k) {
            if (members[k] != nullptr) packs[k]->lanes[lane] = own.*members[k];
        }
    }
    return factors;
}

void MeshIntegrator::choose_substeps(float stiffening, size_t attempt) {
    const MeshMaterial& material = *setting_.material;
    float stiffer = 1, stiffer_bending = 1;
    for (const Adjustment<float>& own : drive_.patches) {
        stiffer = std::max({stiffer, own.stiffness, own.branch});
        stiffer_bending = std::max(stiffer_bending, own.bending);
    }
    QuadBounds speeds;
    for (size_t i = 0; i < setting_.mesh->particles(); ++i) speeds.include(v0_[i]);
    const float bending = stiffer_bending * material.bending, safety = std::ldexp(1.0F, static_cast<int>(attempt));
    const float rate = std::max({safety * std::sqrt((stiffening * stiffer * material.stretching + bending) / stable),
                                 speeds.diagonal() / longest_travel, 1 / (longest_substep * material.unit_time)});
    if (const double count = rate * setting_.duration; !(count < most_substeps))
        throw Error(Fault::diverged, fmt::format("a step would take {:.3g} substeps", count));
    const float room = rate / (safety * std::sqrt(bending / stable_impulse));
    period_ = bending > 0 ? static_cast<size_t>(std::clamp(room, 1.0F, static_cast<float>(longest_period))) : 1;
    substeps_ = period_ * static_cast<size_t>(std::ceil(rate * setting_.duration / static_cast<float>(period_)));
    substep_ = setting_.duration / static_cast<float>(substeps_);
    if (!setting_.records) return;
    const double bytes = static_cast<double>(substeps_) *
                         static_cast<double>(x0_.size() * sizeof(Quad) + first_slack_.size() * sizeof(Pack));
    if (bytes > 1e8) require_memory(bytes, "the substeps of one step, for its gradient");
}

void MeshIntegrator::set_gains() {
    const MeshMaterial::Values& given = setting_.material->values;
    gains_.resize(given.gains.size());
    vectorised([&] {
        for (size_t kind = 0; kind < element_kinds; ++kind) {
            const ElementSet& set = setting_.mesh->sets[kind];
            const float period = bends(kind) ? static_cast<float>(period_) : 1;
            for (size_t batch = 0; batch < set.batches(); ++batch) {
                const Pack* from = &given.gains[(set.first_batch + batch) * gain_count];
                Pack* to = &gains_[(set.first_batch + batch) * gain_count];
                const Factors factors = factors_of(kind, batch);
                const Pack branch = period * factors.branch * from[gain_branch], span = substep_ * branch;
                to[gain_stiffness] = period * factors.stiffness * from[gain_stiffness];
                to[gain_bulk] = kind == tet_elements ? from[gain_bulk] : factors.stiffness * from[gain_bulk];
                to[gain_branch] = branch;
                to[gain_viscosity] = span / (factors.viscosity * from[gain_viscosity] + 0.5F * span + Pack(1e-30F));
                to[gain_yield] = factors.yield;
            }
        }
    });
    friction_ = given.friction;
    standoff_ = given.standoff;
    for (size_t i = 0; !drive_.patches.empty() && i < friction_.size(); ++i) {
        friction_[i] *= drive_.patches[drive_.patch_of[i]].friction;
        standoff_[i] += drive_.patches[drive_.patch_of[i]].standoff;
    }
}

/// Returns the largest squared acceleration by the elements.
float MeshIntegrator::kick(size_t substep) {
    if (setting_.records) {
        recorded_x_.insert(recorded_x_.end(), x_.begin(), x_.end());
        recorded_slack_.insert(recorded_slack_.end(), slack_.begin(), slack_.end());
    }
    forces_.add(*setting_.mesh, evaluated_in(substep), gains_, x_, slack_, sums_);
    const std::vector<float>& mobility = setting_.material->mobility;
    Quad largest{}, total{};
    for (size_t i = 0; i < x_.size(); ++i) {
        const Quad own = mobility[i] * std::exchange(sums_[i], Quad{}), squared = own * own;
        v_[i] += substep_ * (acceleration_[i] - own);
        largest = squared > largest ? squared : largest;
        total += squared;
    }
    return is_finite(vec_of(total)) ? std::max({largest[0], largest[1], largest[2]}) : INFINITY;
}

/// Displacements are summed apart from the positions, which would round the small ones of short substeps away.
bool MeshIntegrator::integrate(bool gives_up) {
    const MeshMaterial& material = *setting_.material;
    const float h = substep_;
    const auto drift = [&](float time) {
        for (size_t i = 0; i < x_.size(); ++i) x_[i] = x0_[i] + (moved_[i] += time * v_[i]);
    };
    v_ = v0_;
    x_.resize(x0_.size());
    moved_.assign(x0_.size(), Quad{});
    sums_.assign(x0_.size(), Quad{});
    slack_ = first_slack_;
    recorded_x_.clear();
    recorded_slack_.clear();
    walls_.rewind({material.mass, friction_, standoff_}, h, material.unit_time, setting_.records);
    contacts_.begin({&setting_.mesh->surface, material.mobility, material.values.contact_friction,
                     material.common[law_thickness], setting_.duration, h, material.unit_time, setting_.records});
    drift(h / 2);
    for (size_t substep = 0; substep < substeps_; ++substep) {
        const float jolt = h * h * std::sqrt(kick(substep));
        if (jolt > largest_kick && gives_up) return false;
        if (!(jolt < 100)) throw Error(Fault::diverged, "a body is strained too far to be integrated");
        contacts_.resolve(x_, v_);
        walls_.resolve((static_cast<float>(substep) + 0.5F) * h, x_, v_);
        drift(substep + 1 < substeps_ ? h : h / 2);
    }
    return true;
}

void MeshIntegrator::advance(const Drive& drive, State& state) {
    drive_ = drive;
    const ElementMesh& mesh = *setting_.mesh;
    acceleration_.resize(mesh.nodes());
    for (size_t i = 0; i < state.size(); ++i)
        acceleration_[i] = setting_.scene->is_prescribed(i) ? Quad{} : quad_of(drive.acceleration[i]);
    for (size_t b = 0; b < mesh.ballasts.size(); ++b)
        acceleration_[state.size() + b] = mean_over(mesh.ballasts[b], [&](uint32_t i) { return acceleration_[i]; });
    const float stiffening = ElementForces::reflect(mesh, x0_, first_slack_);
    for (size_t attempt = 0;; ++attempt) {
        choose_substeps(stiffening, attempt);
        set_gains();
        if (integrate(attempt < retries)) break;
    }
    write(state);
}

void MeshIntegrator::write(State& state) {
    const Scene& scene = *setting_.scene;
    const ElementMesh& mesh = *setting_.mesh;
    for (size_t i = 0; i < state.size(); ++i) {
        if (scene.is_prescribed(i)) continue;
        state.position[i] += scene.spacing * vec_of(moved_[i]);
        state.velocity[i] += scene.spacing * vec_of(v_[i] - v0_[i]);
    }
    ElementForces::reflect(mesh, x_, slack_);
    state.memory.resize(mesh.memory_size());
    for (size_t k = 0; k < mesh.channels; ++k) slack_[k].store(&state.memory[8 * k]);
    for (size_t b = 0; b < mesh.ballasts.size(); ++b) {
        const size_t node = state.size() + b;
        const bool used = setting_.material->mass[node] > 0;
        const Quad x = x_[node] - mean_over(mesh.ballasts[b], [&](uint32_t i) { return x_[i]; }),
                   v = v_[node] - mean_over(mesh.ballasts[b], [&](uint32_t i) { return v_[i]; });
        for (size_t k = 0; k < 6; ++k) state.memory[8 * mesh.channels + 6 * b + k] = used ? (k < 3 ? x : v)[k % 3] : 0;
    }
}

WallLoad MeshIntegrator::load() const {
    const float spacing = setting_.scene->spacing, momentum = setting_.mesh->mean_mass * spacing;
    return {momentum * walls_.load().impulse, momentum * spacing * walls_.load().work};
}

}  // namespace mote
