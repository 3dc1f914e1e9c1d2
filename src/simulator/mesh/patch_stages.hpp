#pragma once

#include "physics/deformable/integrator.hpp"
#include "simulator/mesh/mesh_scene.hpp"

// What comes before and after the network on a mesh, for floats and for traced numbers. Lengths are in spacings, and
// times in sqrt(spacing / gravity).
namespace mote {

/// Like x for small x, and never beyond `limit`.
template <class Real>
Real soft_limit(Real x, float limit) {
    return x * inverse_root(Real(1) + (1 / (limit * limit)) * x * x);
}

template <class Real>
Vector3<Real> soft_limit(const Vector3<Real>& v, float limit) {
    return inverse_root(Real(1) + (1 / (limit * limit)) * dot(v, v)) * v;
}

template <class Real>
class PatchStages {
public:
    using Vector = Vector3<Real>;

    // Of the particles as the step begins.
    std::vector<Vector> position, velocity, acceleration;

    // What `adjust` gives.
    std::vector<Vector> driven;
    std::vector<Adjustment<Real>> adjustments;

    /// After the particles are set.
    void begin(const MeshScene& setting, const WallPlanes& walls, const Basis& view, float duration) {
        std::tie(setting_, walls_, view_, duration_) = std::tuple(&setting, &walls, view, duration);
        const ElementMesh& mesh = setting.mesh();
        bodies_.assign(setting.patches().list.empty() ? 0 : mesh.bodies.size(), {});
        for (size_t i = 0; !bodies_.empty() && i < position.size(); ++i) {
            BodySums& body = bodies_[mesh.surface.body[i]];
            const Real share = mesh.mass[i] / mesh.bodies[mesh.surface.body[i]].mass;
            body.center += share * position[i];
            body.velocity += share * velocity[i];
            if (!setting.scene().is_prescribed(i)) continue;
            body.handle_velocity += value_of(velocity[i]);
            ++body.handles;
        }
    }

    /// Zeros that are added to each normalised attribute and to each particle's gap, for a gradient. Any may be empty.
    std::vector<Real> attribute_changes, wall_attribute_changes, gap_changes;

    /// The row of one patch.
    void pool(size_t index, Real* row) const {
        const Patches::Patch& patch = setting_->patches().list[index];
        const BodySums& body = bodies_[patch.body];
        const Row out{setting_->model().features, view_, row};
        std::fill_n(row, out.layout.width(), Real(0));
        Vector center, speed, pull;
        for (const uint32_t i : patch.members) {
            const Real share = setting_->mesh().mass[i] / patch.mass;
            center += share * position[i];
            speed += share * velocity[i];
            pull += share * acceleration[i];
        }
        out.add(Feature::acceleration, soft_limit(pull, 4));
        out.add(Feature::body_offset, Real(1 / setting_->patches().radii[patch.body]) * (center - body.center));
        out.add(Feature::body_velocity, soft_limit(speed - body.velocity, 4));
        if (body.handles > 0)
            out.add(Feature::held_velocity, soft_limit(speed - Vector(body.handle_velocity / body.handles), 4));
        for (const auto& [feature, value] : {std::pair(Feature::prescribed, patch.prescribed),
                                             {Feature::solid, patch.solid},
                                             {Feature::sheet, patch.sheet},
                                             {Feature::edge_length, patch.edge_length},
                                             {Feature::handle_nearness, patch.handle_nearness}})
            out.add(feature, Real(value));
        out.add_attributes(Feature::attributes, setting_->attributes()[patch.members.front()], attribute_changes, 1);
        std::ranges::copy(patch.along_chain, row + out.layout[Feature::along_chain].begin);
        pool_links(patch, out);
        pool_walls(patch, out);
    }

    /// From the network's outputs, with a row for each patch, or from none.
    void adjust(MatrixView<const Real> outputs) {
        add_medium();
        adjustments.resize(outputs.rows);
        if (outputs.rows == 0) return;
        pushes_.assign(driven.size(), {});
        const ColumnLayout<Output>& layout = setting_->model().outputs;
        for (size_t index = 0; index < outputs.rows; ++index) {
            const auto scalar = [&](Output output) { return outputs[index][layout[output].begin]; };
            // A stiffer material takes more substeps.
            const auto factor = [&](Output output, float most) {
                return exponential(soft_limit(scalar(output), value_of(scalar(output)) > 0 ? most : 4));
            };
            const auto strain = [&](Output output) {
                const Real size = value_of(scalar(output)) < 0 ? -scalar(output) : scalar(output);
                return 0.01F * (exponential(soft_limit(2.0F * size, 5)) - Real(1));
            };
            const Real away = scalar(Output::standoff);
            adjustments[index] = {factor(Output::stiffness, 1.4F),
                                  factor(Output::bending, 2),
                                  factor(Output::branch, 1.4F),
                                  factor(Output::damping, 4),
                                  factor(Output::bending_damping, 4),
                                  factor(Output::friction, 2),
                                  strain(Output::yield),
                                  strain(Output::bending_yield),
                                  soft_limit(0.02F * away, value_of(away) > 0 ? 0.25F : 0.02F)};
            const auto vector = [&](Output output, float most) {
                const Vector own = soft_limit(Real(0.1F) * Vector::load(&outputs[index][layout[output].begin]), most);
                Vector world =
                    own.x * Vector(view_.axis[0]) + own.y * Vector(view_.axis[1]) + own.z * Vector(view_.axis[2]);
                if (setting_->scene().dimension == 2) world.z = 0;
                return world;
            };
            const Patches::Patch& patch = setting_->patches().list[index];
            const Vector force = vector(Output::force, 2);
            for (const uint32_t i : patch.members) pushes_[i] += force;
            if (patch.solid + patch.sheet == 0) curl(patch, vector(Output::curl, 1));
        }
        balance();
    }

private:
    struct BodySums {
        Vector center, velocity, force, torque;
        Symmetric<Real> inertia;
        Vec3 handle_velocity;
        float handles = 0;
    };

    static Real change_of(const std::vector<Real>& changes, size_t k) { return changes.empty() ? Real(0) : changes[k]; }

    /// Adds to the columns of features, in the view.
    struct Row {
        void add(Feature feature, Real value) const { values[layout[feature].begin] += value; }
        void add(Feature feature, const Vector& value) const {
            for (size_t axis = 0; axis < 3; ++axis)
                values[layout[feature].begin + axis] += dot(Vector(view.axis[axis]), value);
        }
        void add_dyad(Feature feature, Real weight, const std::array<Real, 6>& dyad) const {
            for (size_t k = 0; k < dyad.size(); ++k) values[layout[feature].begin + k] += weight * dyad[k];
        }
        void add_attributes(Feature feature, const float* attributes, const std::vector<Real>& changes,
                            Real weight) const {
            for (size_t k = 0; k < layout[feature].count; ++k)
                values[layout[feature].begin + k] +=
                    soft_limit(Real(attributes[k]) + change_of(changes, k), 3) * weight;
        }

        const ColumnLayout<Feature>& layout;
        const Basis& view;
        Real* values;
    };

    void pool_links(const Patches::Patch& patch, const Row& out) const {
        // More would show a stiff body's ringing, which steps sample too seldom to follow.
        constexpr float strain_gain = 3, rate_gain = 0.5F;
        const Real share = 1 / static_cast<float>(std::max<size_t>(patch.links.size(), 1));
        Vector curvature, tangent, relative, spin;
        for (const auto& [from, to, length, order] : patch.links) {
            const Vector offset = position[to] - position[from], unit = soft_unit(offset, 1e-3F),
                         shear = soft_limit(Real(1 / length) * (velocity[to] - velocity[from]), 4);
            const Real strain = soft_limit(strain_gain * ((1 / length) * dot(offset, unit) - Real(1)), 4),
                       rate = soft_limit(rate_gain * dot(shear, unit), 4), x = dot(Vector(view_.axis[0]), unit),
                       y = dot(Vector(view_.axis[1]), unit), z = dot(Vector(view_.axis[2]), unit);
            const std::array<Real, 6> dyad{x * x, y * y, z * z, x * y, x * z, y * z};
            out.add_dyad(Feature::edge_directions, share, dyad);
            out.add_dyad(Feature::edge_strains, share * strain, dyad);
            out.add_dyad(Feature::edge_rates, share * rate, dyad);
            out.add(Feature::strain_size, share * soft_limit(4.0F * strain * strain, 4));
            out.add(Feature::rate_size, share * soft_limit(4.0F * rate * rate, 4));
            curvature += unit;
            tangent += Real(order) * unit;
            relative += shear;
            spin += cross(unit, shear);
        }
        out.add(Feature::curvature, (4.0F * share) * curvature);
        out.add(Feature::tangent, share * tangent);
        out.add(Feature::neighbour_velocity, (4.0F * share) * relative);
        out.add(Feature::spin, (view_.mirrors() ? -share : share) * spin);
    }

    void pool_walls(const Patches::Patch& patch, const Row& out) const {
        constexpr float touching = 0.08F, nearing = 0.9F;
        const float share = 1 / std::sqrt(static_cast<float>(patch.members.size())), unit_time = setting_->unit_time();
        for (const uint32_t i : patch.members) {
            const WallPlanes::Plane* plane = walls_->first_of(i);
            if (plane == nullptr) continue;
            const Vector normal(vec_of(plane->normal)),
                slip = velocity[i] - Vector(unit_time * vec_of(plane->velocity));
            const Real gap = dot(normal, position[i]) + change_of(gap_changes, i) +
                             Real(plane->distance_of(Quad{}, duration_) - setting_->material().values.standoff[i]);
            if (value_of(gap) >= nearing) continue;
            const Real near = share * smooth_step(Real(1) - (1 / nearing) * gap),
                       touch = share * smooth_step(Real(1) - (1 / touching) *
                                                                 (gap + (duration_ / unit_time) * dot(normal, slip)));
            out.add(Feature::near_wall, near);
            out.add(Feature::near_wall_normal, near * normal);
            out.add(Feature::near_wall_velocity, near * soft_limit(slip, 4));
            out.add(Feature::touch, touch * near);
            out.add(Feature::touch_velocity, (touch * near) * soft_limit(Real(4) * slip, 2));
            out.add_attributes(Feature::wall_attributes,
                               setting_->wall_attributes()[setting_->parent_of(plane->sample)], wall_attribute_changes,
                               near);
        }
    }

    /// Drag at most stops a particle.
    void add_medium() {
        const LawValues& law = setting_->material().common;
        driven = acceleration;
        if (std::all_of(law.begin() + law_drag, law.end(), [](float value) { return value == 0; })) return;
        const Vector drive(
            Vec3{law[law_drive], law[law_drive + 1], setting_->scene().dimension == 3 ? law[law_drive + 2] : 0});
        for (size_t i = 0; i < driven.size(); ++i) {
            const Real squared = dot(velocity[i], velocity[i]) + Real(1e-4F),
                       drag = Real(law[law_drag]) + law[law_quadratic_drag] * squared * inverse_root(squared);
            driven[i] += Real(law[law_force_share]) * acceleration[i] + drive -
                         (drag / (Real(1) + (duration_ / setting_->unit_time()) * drag)) * velocity[i];
        }
    }

    /// From the centre of its body, halfway through the step.
    Vector arm_of(size_t i, const BodySums& body) const {
        return position[i] - body.center + Real(duration_ / setting_->unit_time() / 2) * (velocity[i] - body.velocity);
    }

    /// The forces that would give a rope this bend at rest, at each of the patch's joints.
    void curl(const Patches::Patch& patch, const Vector& bend) {
        const std::vector<float>& mass = setting_->mesh().mass;
        for (const auto& [from, to, length, order] : patch.links) {
            if (order == 0) continue;
            const Vector unit = soft_unit(position[to] - position[from], 1e-3F);
            const Vector force =
                Real(setting_->material().common[law_bending] / length) * (bend - dot(bend, unit) * unit);
            pushes_[to] += Real(1 / mass[to]) * force;
            pushes_[from] += Real(-1 / mass[from]) * force;
        }
    }

    /// The pushes are a body's own, so they have no resultant and no moment, unless handles can take those.
    void balance() {
        const ElementMesh& mesh = setting_->mesh();
        for (size_t i = 0; i < driven.size(); ++i) {
            BodySums& body = bodies_[mesh.surface.body[i]];
            if (body.handles > 0) continue;
            const Real share = mesh.mass[i] / mesh.bodies[mesh.surface.body[i]].mass;
            const Vector arm = arm_of(i, body), weighted = share * arm;
            const Real xx = weighted.x * arm.x, yy = weighted.y * arm.y, zz = weighted.z * arm.z;
            auto& [ixx, iyy, izz, ixy, ixz, iyz] = body.inertia;
            body.inertia = {ixx + yy + zz,
                            iyy + xx + zz,
                            izz + xx + yy,
                            ixy - weighted.x * arm.y,
                            ixz - weighted.x * arm.z,
                            iyz - weighted.y * arm.z};
            body.force += share * pushes_[i];
            body.torque += cross(weighted, pushes_[i]);
        }
        for (size_t b = 0; b < bodies_.size(); ++b) {
            const float softening = 1e-4F * std::pow(setting_->patches().radii[b], 2.0F);
            if (bodies_[b].handles == 0) bodies_[b].torque = bodies_[b].inertia.inverse(softening) * bodies_[b].torque;
        }
        for (size_t i = 0; i < driven.size(); ++i) {
            const BodySums& body = bodies_[mesh.surface.body[i]];
            driven[i] += body.handles > 0 ? pushes_[i] : pushes_[i] - body.force - cross(body.torque, arm_of(i, body));
        }
    }

    const MeshScene* setting_ = nullptr;
    const WallPlanes* walls_ = nullptr;
    Basis view_;
    float duration_ = 0;
    std::vector<BodySums> bodies_;
    std::vector<Vector> pushes_;  ///< accelerations
};

}  // namespace mote
