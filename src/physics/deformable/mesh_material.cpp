#include "physics/deformable/mesh_material.hpp"

#include <Eigen/Eigenvalues>
#include <numbers>
#include <numeric>

#include "core/random.hpp"
#include "physics/deformable/element_forces.hpp"

namespace mote {
namespace {

/// A Kelvin-Voigt dashpot would need far shorter substeps, so it sits behind a spring, of so many times the element's
/// stiffness. It then acts in full on motions that are slower than that over the damping time. In a bulky body those
/// must include the ringing of the whole, which decides how it bounces.
struct Branch {
    Branch(float least, float damping, float stiffness, float size) : ratio(least), time(damping) {
        constexpr float reach = 4, most = 16;
        if (size == 0) return;
        const float ringing = std::numbers::pi_v<float> * std::sqrt(stiffness) / size;
        ratio =
            std::clamp(reach * damping * ringing, least, std::min(most, 2 * law_table[law_stiffness].high / stiffness));
        time = std::min(damping, ratio / ringing);
    }

    float ratio, time;
};

/// In the law's units.
std::array<float, gain_count> gains_of(size_t kind, const ElementSet::Element& element, const LawValues& law,
                                       float body_size) {
    const auto with_branch = [](float stiffness, float bulk, float beside, Branch branch) {
        return std::array<float, gain_count>{stiffness, bulk, beside * branch.ratio, beside * branch.time};
    };
    const float modulus = element.measure * law[law_stiffness], poisson = law[law_poisson],
                shear = modulus / (2 * (1 + poisson));
    if (bends(kind)) {
        const float stiffness = element.measure * law[law_bending] * std::pow(element.aspect, law[law_hinge_shape]);
        return with_branch(stiffness, 0, stiffness,
                           {kind == hinge_elements ? 2.0F : 8.0F, law[law_bending_damping], 0, 0});
    }
    if (kind == tet_elements) return {shear, shear / (1 - 2 * poisson)};
    const Branch branch(body_size > 0 ? 0.5F : 1.5F, law[law_damping], law[law_stiffness], body_size);
    if (kind == triangle_elements) return with_branch(shear, modulus / (2 * (1 - poisson)), shear, branch);
    if (element.role == ElementSet::Role::to_ballast && law[law_ballast] == 0) return {};
    return with_branch(element.role == ElementSet::Role::in_solid ? 0 : modulus, 0, modulus, branch);
}

/// The Lanczos iteration, on differences of the forces at rest, with the dashpots locked.
float highest_frequency(const ElementMesh& mesh, const MeshMaterial& material, std::span<const Pack> locked,
                        Evaluated which) {
    constexpr Eigen::Index iterations = 12;
    constexpr float probe = 0.01F;  // spacings
    const size_t count = mesh.nodes();
    ElementForces forces;
    std::vector<Pack> slack(mesh.channels);
    std::vector<Quad> at_rest(count), sums(count), x(count), now(count), before(count);
    ElementForces::reflect(mesh, mesh.rest, slack);
    forces.add(mesh, which, locked, mesh.rest, slack, at_rest);
    const auto inner = [&](std::span<const Quad> a, std::span<const Quad> b) {
        double sum = 0;
        for (size_t i = 0; i < count; ++i) sum += material.mass[i] * dot(a[i], b[i]);
        return sum;
    };
    Random random{0x1a};
    for (size_t i = 0; i < count; ++i) now[i] = material.mobility[i] * quad_of(random.normal_vector());
    Eigen::VectorXd diagonal = Eigen::VectorXd::Zero(iterations), beside = diagonal;
    for (Eigen::Index k = 0; k < iterations; ++k) {
        beside[k] = std::sqrt(inner(now, now));
        if (!(beside[k] > 1e-3 * diagonal.maxCoeff())) break;
        float longest = 0;
        for (Quad& own : now) longest = std::max(longest, norm(vec_of(own /= static_cast<float>(beside[k]))));
        for (size_t i = 0; i < count; ++i) x[i] = mesh.rest[i] + (probe / longest) * now[i];
        std::ranges::fill(sums, Quad{});
        forces.add(mesh, which, locked, x, slack, sums);
        for (size_t i = 0; i < count; ++i) sums[i] = (longest / probe * material.mobility[i]) * (sums[i] - at_rest[i]);
        diagonal[k] = inner(sums, now);
        for (size_t i = 0; i < count; ++i)
            before[i] = sums[i] - static_cast<float>(diagonal[k]) * now[i] - static_cast<float>(beside[k]) * before[i];
        before.swap(now);
    }
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
    solver.computeFromTridiagonal(diagonal, beside.tail(iterations - 1), Eigen::EigenvaluesOnly);
    return static_cast<float>(solver.eigenvalues().maxCoeff());
}

}  // namespace

LawValues evaluate_law(std::span<const float> coefficients, std::span<const float> attributes) {
    constexpr float least_ballast = 0.02F;
    LawValues values{};
    for (size_t k = 0; k < law_parameters; ++k) {
        const LawRow& row = law_table[k];
        const auto own = coefficients.subspan(k * (attributes.size() + 1), attributes.size() + 1);
        const float sum = std::inner_product(attributes.begin(), attributes.end(), own.begin() + 1, own[0]);
        values[k] = std::clamp(row.unit == 0 ? std::exp(sum) : row.unit * sum, row.low, row.high);
    }
    if (values[law_ballast] < least_ballast) values[law_ballast] = 0;
    return values;
}

float law_coefficient(LawParameter parameter, float value) {
    return law_table[parameter].unit == 0 ? std::log(value) : value / law_table[parameter].unit;
}

MeshMaterial::MeshMaterial(const Scene& scene, const ElementMesh& mesh, std::span<const float> coefficients,
                           ConstMatrix attributes, float unit_time)
    : unit_time(unit_time), mass(mesh.mass) {
    std::vector<LawValues> laws;
    std::vector<size_t> law_of;
    for (size_t i = 0; i < mesh.particles(); ++i) {
        const std::span own(attributes[i], attributes.cols);
        if (i == 0 || !std::equal(own.begin(), own.end(), attributes[i - 1]))
            laws.push_back(evaluate_law(coefficients, own));
        law_of.push_back(laws.size() - 1);
        values.friction.push_back(laws.back()[law_friction]);
        values.contact_friction.push_back(laws.back()[law_contact_friction]);
        values.standoff.push_back(laws.back()[law_standoff]);
    }
    common = evaluate_law(coefficients, std::vector<float>(attributes.cols));
    for (const ElementMesh::Ballast& ballast : mesh.ballasts) {
        for (const uint32_t i : ballast.members) mass[i] *= 1 - common[law_ballast];
        mass.push_back(common[law_ballast] * mesh.bodies[ballast.body].mass);
    }
    for (size_t i = 0; i < mass.size(); ++i)
        mobility.push_back(mass[i] == 0 || (i < scene.size() && scene.is_prescribed(i)) ? 0 : 1 / mass[i]);

    values.gains.resize(mesh.batches * gain_count);
    for (size_t kind = 0; kind < element_kinds; ++kind) {
        const ElementSet& set = mesh.sets[kind];
        for (size_t e = 0; e < set.elements.size(); ++e) {
            // An element between two materials is of the softer.
            const ElementSet::Element& element = set.elements[e];
            const LawValues* law = &laws[law_of[element.corners[0]]];
            for (size_t k = 1; laws.size() > 1 && k < set.corners && element.corners[k] < scene.size(); ++k) {
                if (const LawValues& own = laws[law_of[element.corners[k]]]; own[law_stiffness] < (*law)[law_stiffness])
                    law = &own;
            }
            const auto gains = gains_of(kind, element, *law, mesh.bodies[mesh.surface.body[element.corners[0]]].size);
            for (size_t slot = 0; slot <= gain_viscosity; ++slot) {
                values.gains[(set.first_batch + e / 8) * gain_count + slot].lanes[e % 8] =
                    gains[slot] / (slot == gain_viscosity ? unit_time : unit_time * unit_time);
            }
        }
    }
}

void MeshMaterial::measure_spectrum(const ElementMesh& mesh) {
    std::vector<Pack> locked = values.gains;
    for (size_t batch = 0; batch < mesh.batches; ++batch) {
        Pack* gains = &locked[batch * gain_count];
        for (const Gain slot : {gain_stiffness, gain_bulk, gain_branch})
            gains[slot] = unit_time * unit_time * gains[slot];
        gains[gain_viscosity] = {};
    }
    const bool any_bend = mesh.sets[hinge_elements].batches() + mesh.sets[joint_elements].batches() > 0;
    stretching = highest_frequency(mesh, *this, locked, Evaluated::stretching) / (unit_time * unit_time);
    bending = any_bend ? highest_frequency(mesh, *this, locked, Evaluated::bending) / (unit_time * unit_time) : 0;
}

double MeshMaterial::Values::change(const Values& from, const Values& to) const {
    double sum = 0;
    for (size_t k = 0; k < gains.size(); ++k) {
        const Pack product = gains[k] * (to.gains[k] - from.gains[k]);
        for (size_t lane = 0; lane < 8; ++lane) sum += product[lane];
    }
    for (const auto member : {&Values::friction, &Values::contact_friction, &Values::standoff}) {
        for (size_t i = 0; i < (this->*member).size(); ++i)
            sum += (this->*member)[i] * ((to.*member)[i] - (from.*member)[i]);
    }
    return sum;
}

}  // namespace mote
