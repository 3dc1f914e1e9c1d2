#include "model/springs.hpp"

#include <algorithm>
#include <numeric>

namespace mote {
namespace {

/// x for small x, and never above `most`.
float saturated(float x, float most) { return x / std::hypot(1.0F, x / most); }

/// Weights for the neighbours that add up to 1 and put their mean at the vertex; nothing on a corner or a curve.
/// They are the part of (1, 1, ...) at right angles to the columns of the offsets.
std::vector<float> flat_weights(const std::vector<Vec3>& offsets, float squared_length) {
    const auto inner = [](const auto& a, const auto& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F); };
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
    Vec3 miss;
    for (size_t k = 0; k < offsets.size(); ++k) miss += (weights[k] /= sum) * offsets[k];
    return squared_norm(miss) < 1e-4F * squared_length ? weights : std::vector<float>();
}

/// The plane through the walls near a point, from the nearest sample and those beside it that face the same way.
/// Measuring along the mean of a sample's normal and the plane's is exact on a sphere.
std::optional<Walls::Gap> smooth_gap(const Walls& walls, Vec3 point, float spacing, std::vector<uint32_t>& found, Vec3& normal) {
    const auto nearest = walls.gap(point, found);
    if (!nearest) return std::nullopt;
    const Boundary& boundary = walls.boundary();
    const float least = squared_norm(boundary.position[nearest->sample] - point), width = 1.5F * spacing * spacing;
    float weights = 0, along_own = 0;
    Vec3 normals, offsets;
    for (const uint32_t k : walls.find(point, found)) {
        const Vec3 offset = point - boundary.position[k];
        const float inside = 1 - (squared_norm(offset) - least) / width;
        if (inside <= 0 || dot(boundary.normal[k], boundary.normal[nearest->sample]) < 0.75F) continue;
        const float weight = boundary.area[k] * inside * inside * inside;
        weights += weight;
        normals += weight * boundary.normal[k];
        offsets += weight * offset;
        along_own += weight * dot(offset, boundary.normal[k]);
    }
    normal = normalized(normals);
    return Walls::Gap{(along_own + dot(offsets, normal)) / (2 * weights), nearest->sample};
}

}  // namespace

SpringNet::SpringNet(const Model& model, const Scene& scene, ConstMatrix attributes)
    : substeps(model.spec.spring_substeps),
      substep(static_cast<float>(scene.dt) / static_cast<float>(substeps * contact_stages)),
      clearance(model.scales.clearance) {
    const size_t count = model.domain.attributes.size();
    const auto trait = [&](SpringTrait which, size_t i) {
        const float* law = &model.scales.springs[which * (count + 1)];
        return std::exp(std::min(std::inner_product(law + 1, law + 1 + count, attributes[i] + attributes.cols - count, law[0]), 20.0F));
    };
    const Topology& topology = scene.topology;
    std::vector<std::vector<uint32_t>> around(scene.size());
    for (const auto [a, b] : topology.edges) {
        around[a].push_back(b);
        around[b].push_back(a);
    }
    for (size_t i = 0; i < scene.size(); ++i) {
        mobility.push_back(scene.is_prescribed(i) ? 0 : 1 / scene.mass[i]);
        friction.push_back(trait(spring_friction, i));
    }

    // Traits are in units of the model's radius and step. Each edge has an equal share of the masses at its ends. The
    // gains of all that acts on a particle must keep stiffness + 2 damping below 4, as shares of what would stop it.
    const float h = substep, dt = static_cast<float>(scene.dt), speed = model.scales.radius / dt;
    const auto share = [&](uint32_t i) { return scene.mass[i] / static_cast<float>(around[i].size()); };
    for (const auto [a, b] : topology.edges) {
        const float length = topology.rest_length({a, b}), stop = 1 / (1 / share(a) + 1 / share(b));
        const float k = std::sqrt(trait(spring_stiffness, a) * trait(spring_stiffness, b)) * (share(a) + share(b)) * std::pow(speed / length, 2.0F);
        const float lag = std::sqrt(trait(spring_damping, a) * trait(spring_damping, b)) * dt;
        springs.push_back({a, b, length, saturated(k * h, 2 * stop / h), saturated(k * lag * h, 0.5F * stop)});
    }

    for (uint32_t i = 0; !topology.faces.empty() && topology.tets.empty() && i < scene.size(); ++i) {
        std::vector<Vec3> offsets;
        float squared = 0, lightest = scene.mass[i];
        for (const uint32_t j : around[i]) {
            squared += squared_norm(offsets.emplace_back(topology.rest[j] - topology.rest[i])) / static_cast<float>(around[i].size());
            lightest = std::min(lightest, scene.mass[j]);
        }
        const std::vector<float> weights = flat_weights(offsets, squared);
        if (weights.empty()) continue;
        const float k = trait(spring_bending, i) * scene.mass[i] * std::pow(4 * speed * model.scales.radius / squared, 2.0F);
        bends.push_back({terms.size(), terms.size() + 1 + weights.size(), saturated(k * h, 0.1F * lightest / h),
                         saturated(k * trait(spring_damping, i) * dt * h, 0.05F * lightest)});
        terms.push_back({i, -1});
        for (size_t n = 0; n < weights.size(); ++n) terms.push_back({around[i][n], weights[n]});
    }
}

void SpringRun::advance(const SpringNet& net, const Scene& scene, const Forcing& forcing, const Walls& walls, const State& state, State& predicted) {
    origin_ = state.position[0];
    for (auto* values : {&position_, &velocity_, &impulse_, &kick_}) values->resize(state.size());
    found_.resize(CellList::buffer_size(walls.boundary().size()));
    // As in leapfrog, velocities run half a substep behind, which keeps free fall exact.
    for (size_t i = 0; i < state.size(); ++i) {
        const bool held = scene.is_prescribed(i);
        position_[i] = state.position[i] - origin_;
        kick_[i] = held ? Vec3{} : net.substep * external_acceleration(scene, forcing, i);
        velocity_[i] = held ? (predicted.position[i] - state.position[i]) / static_cast<float>(scene.dt)
                            : state.velocity[i] - 0.5F * kick_[i];
    }
    for (size_t stage = 0; stage < contact_stages; ++stage) {
        find_contacts(net, scene, walls, stage);
        for (size_t substep = 1; substep <= net.substeps; ++substep) {
            pull(net);
            move(net, stage, static_cast<float>(substep) * net.substep);
        }
    }
    for (size_t i = 0; i < state.size(); ++i) {
        if (scene.is_prescribed(i)) continue;
        predicted.position[i] = origin_ + position_[i];
        predicted.velocity[i] = velocity_[i] + 0.5F * kick_[i];
    }
}

/// Looks from where each particle is heading. A moving wall is given at the end of the step, and is taken back.
void SpringRun::find_contacts(const SpringNet& net, const Scene& scene, const Walls& walls, size_t stage) {
    const float length = static_cast<float>(net.substeps) * net.substep;
    contacts_[stage].assign(position_.size(), {});
    offsets_.assign(position_.size(), 0);
    for (size_t i = 0; i < position_.size(); ++i) {
        const Vec3 ahead = position_[i] + (0.5F * length) * velocity_[i];
        Contact& contact = contacts_[stage][i];
        const auto gap = scene.is_prescribed(i) ? std::nullopt : smooth_gap(walls, origin_ + ahead, scene.spacing, found_, contact.normal);
        if (!gap) continue;
        contact.velocity = walls.boundary().velocity_of(gap->sample);
        const Vec3 asked = (origin_ + ahead) - origin_, earlier = (static_cast<float>(contact_stages - stage) * length) * contact.velocity;
        contact.offset = dot(contact.normal, asked - earlier) - gap->distance + net.clearance;
        offsets_[i] = contact.offset - contact_patience * std::max(contact.offset - dot(contact.normal, position_[i]), 0.0F);
    }
}

void SpringRun::pull(const SpringNet& net) {
    std::ranges::fill(impulse_, Vec3{});
    for (const auto [a, b, rest, stiffness, damping] : net.springs) {
        const Vec3 offset = position_[b] - position_[a];
        const float per_length = 1 / std::sqrt(squared_norm(offset) + 1e-12F * rest * rest);
        const float rate = dot(velocity_[b] - velocity_[a], offset) * per_length * per_length;
        const Vec3 impulse = (stiffness * (1 - rest * per_length) + damping * rate) * offset;
        impulse_[a] += impulse;
        impulse_[b] -= impulse;
    }
    for (const auto [begin, end, stiffness, damping] : net.bends) {
        const auto terms = std::span(net.terms).subspan(begin, end - begin);
        Vec3 impulse;
        for (const auto [i, weight] : terms) impulse += weight * (stiffness * position_[i] + damping * velocity_[i]);
        for (const auto [i, weight] : terms) impulse_[i] -= weight * impulse;
    }
}

/// A wall takes away the speed that would carry a particle into it, and friction a share of that from the slip.
void SpringRun::move(const SpringNet& net, size_t stage, float time) {
    for (size_t i = 0; i < position_.size(); ++i) {
        const Contact& wall = contacts_[stage][i];
        Vec3 velocity = velocity_[i] + kick_[i] + net.mobility[i] * impulse_[i];
        const float depth = offsets_[i] + dot(wall.normal, time * wall.velocity - position_[i] - net.substep * velocity);
        if (depth > 0) {
            const Vec3 relative = velocity - wall.velocity, slip = relative - dot(relative, wall.normal) * wall.normal;
            const float push = depth / net.substep;
            velocity += push * wall.normal - std::min(net.friction[i] * push / std::sqrt(squared_norm(slip) + slip_epsilon), 1.0F) * slip;
        }
        velocity_[i] = velocity;
        position_[i] += net.substep * velocity;
    }
}

}  // namespace mote
