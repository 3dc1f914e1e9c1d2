#include "physics/deformable/integrator.hpp"

namespace mote {

void MeshIntegrator::backward(State& grad, Gradient& result) {
    const Scene& scene = *setting_.scene;
    const ElementMesh& mesh = *setting_.mesh;
    const MeshMaterial& material = *setting_.material;
    const size_t particles = mesh.particles(), nodes = mesh.nodes(), first_ballast = 8 * mesh.channels;
    std::vector<Quad>&x = result.x, &v = result.v;
    x.assign(nodes, Quad{});
    v.assign(nodes, Quad{});
    for (size_t i = 0; i < particles; ++i) {
        if (scene.is_prescribed(i)) continue;
        x[i] = scene.spacing * quad_of(grad.position[i]);
        v[i] = scene.spacing * quad_of(grad.velocity[i]);
    }
    grad.memory.resize(mesh.memory_size());
    const auto to_members = [&](size_t b, Quad value, std::vector<Quad>& sums) {
        const ElementMesh::Ballast& ballast = mesh.ballasts[b];
        for (const uint32_t i : ballast.members) sums[i] += (mesh.mass[i] / mesh.bodies[ballast.body].mass) * value;
    };
    for (size_t b = 0; b < mesh.ballasts.size() && material.mass[particles + b] > 0; ++b) {
        const float* own = &grad.memory[first_ballast + 6 * b];
        to_members(b, -(x[particles + b] = Quad{own[0], own[1], own[2], 0}), x);
        to_members(b, -(v[particles + b] = Quad{own[3], own[4], own[5], 0}), v);
    }
    std::vector<Pack> slack(mesh.channels);
    for (size_t k = 0; k < slack.size(); ++k) slack[k] = Pack::load(&grad.memory[8 * k]);
    ElementForces::reflect_backward(mesh, x_, slack, x);

    std::vector<Quad> accelerations(nodes), sums(nodes);
    BodyContacts::Adjoint contacts;
    result.material.gains.assign(gains_.size(), Pack());
    result.walls.normals.clear();
    result.walls.friction.clear();
    result.walls.standoff.clear();
    for (size_t substep = substeps_; substep-- > 0;) {
        const float drift = substep + 1 < substeps_ ? substep_ : substep_ / 2;
        for (size_t i = 0; i < nodes; ++i) v[i] += drift * x[i];
        walls_.backward(substep, result.walls, x, v);
        contacts_.backward(substep, contacts, x, v);
        for (size_t i = 0; i < nodes; ++i) {
            accelerations[i] += substep_ * v[i];
            sums[i] = -(substep_ * material.mobility[i]) * v[i];
        }
        forces_.backward(mesh, evaluated_in(substep), gains_, std::span(recorded_x_).subspan(substep * nodes, nodes),
                         std::span(recorded_slack_).subspan(substep * slack.size(), slack.size()),
                         {sums, slack, result.material.gains, x});
    }
    for (size_t i = 0; i < nodes; ++i) v[i] += (substep_ / 2) * x[i];

    ElementForces::reflect_backward(mesh, x0_, slack, x);
    for (size_t k = 0; k < slack.size(); ++k) slack[k].store(&grad.memory[8 * k]);
    for (size_t b = 0; b < mesh.ballasts.size(); ++b) {
        for (size_t k = 0; k < 6; ++k) grad.memory[first_ballast + 6 * b + k] = (k < 3 ? x : v)[particles + b][k % 3];
        for (std::vector<Quad>* own : {&x, &v, &accelerations}) to_members(b, (*own)[particles + b], *own);
    }
    result.acceleration.resize(particles);
    for (size_t i = 0; i < particles; ++i)
        result.acceleration[i] = scene.is_prescribed(i) ? Vec3{} : vec_of(accelerations[i]);
    result.material.contact_friction = std::move(contacts.friction);
    gains_backward(result);
}

/// From the gains of a substep to those of the material, and to the adjustments.
void MeshIntegrator::gains_backward(Gradient& result) const {
    const MeshMaterial::Values& given = setting_.material->values;
    Adjustment<float> zero;
    for (const Member member : Adjustment<float>::members) zero.*member = 0;
    result.patches.assign(drive_.patches.size(), zero);
    for (size_t kind = 0; kind < element_kinds; ++kind) {
        const ElementSet& set = setting_.mesh->sets[kind];
        const float period = bends(kind) ? static_cast<float>(period_) : 1;
        const std::array members = members_for(kind);
        for (size_t batch = 0; batch < set.batches(); ++batch) {
            const size_t first = (set.first_batch + batch) * gain_count;
            const Pack *from = &given.gains[first], &rate = gains_[first + gain_viscosity];
            Pack* grad = &result.material.gains[first];
            const Factors factors = factors_of(kind, batch);
            const Pack span = substep_ * gains_[first + gain_branch],
                       through = grad[gain_viscosity] /
                                 (factors.viscosity * from[gain_viscosity] + 0.5F * span + Pack(1e-20F));
            const Pack stiffness = period * grad[gain_stiffness], viscosity = -(through * rate),
                       branch = period * (grad[gain_branch] + substep_ * through * (Pack(1) - 0.5F * rate)),
                       bulk = kind == tet_elements ? Pack() : grad[gain_bulk];
            const std::array of_factors{stiffness * from[gain_stiffness] + bulk * from[gain_bulk],
                                        branch * from[gain_branch], viscosity * from[gain_viscosity], grad[gain_yield]};
            for (size_t lane = 0; !drive_.patches.empty() && lane < 8; ++lane) {
                Adjustment<float>& own = result.patches[drive_.patch_of[set.nodes[batch * set.corners][lane]]];
                for (size_t k = 0; k < members.size(); ++k) {
                    if (members[k] != nullptr) own.*members[k] += of_factors[k][lane];
                }
            }
            grad[gain_stiffness] = factors.stiffness * stiffness;
            if (kind != tet_elements) grad[gain_bulk] = factors.stiffness * bulk;
            grad[gain_branch] = factors.branch * branch;
            grad[gain_viscosity] = factors.viscosity * viscosity;
        }
    }
    result.material.friction = result.walls.friction;
    result.material.standoff = result.walls.standoff;
    for (size_t i = 0; !drive_.patches.empty() && i < given.friction.size(); ++i) {
        Adjustment<float>& own = result.patches[drive_.patch_of[i]];
        own.friction += result.walls.friction[i] * given.friction[i];
        own.standoff += result.walls.standoff[i];
        result.material.friction[i] *= drive_.patches[drive_.patch_of[i]].friction;
    }
}

}  // namespace mote
