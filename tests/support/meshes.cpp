#include "support/meshes.hpp"

#include "geometry/rigid_topology.hpp"
#include "physics/solvers/vbd_block.hpp"
#include "simulator/step/learned_stepper.hpp"

namespace mote::test {
namespace {

Case with_points(const std::vector<Vec3>& points) {
    Case body = cloth_sheet(0.1F);
    body.state = {points, std::vector<Vec3>(points.size())};
    body.scene.mass.assign(points.size(), 1e-3F);
    for (Attribute& attribute : body.scene.attributes)
        attribute.values.resize(points.size(), float{attribute.values[0]});
    body.scene.topology = {points, {}, {}, {}};
    return body;
}

template <class Cells>
void append_cells(Cells& all, Cells more, uint32_t first) {
    for (auto& cell : more) {
        for (uint32_t& corner : cell) corner += first;
        all.push_back(cell);
    }
}

}  // namespace

Case rope(size_t particles) {
    std::vector<Vec3> points(particles);
    for (size_t i = 0; i < particles; ++i) points[i] = {0.02F * static_cast<float>(i), 1, 0};
    Case body = with_points(points);
    for (uint32_t i = 1; i < particles; ++i) body.scene.topology.edges.push_back({i - 1, i});
    return body;
}

Case rigid_cube() {
    std::vector<Vec3> points;
    for (const float x : {0.0F, 0.02F}) {
        for (const float y : {1.0F, 1.02F}) points.insert(points.end(), {{x, y, 0}, {x, y, 0.02F}});
    }
    Case body = with_points(points);
    body.scene.topology = rigid_topology(points);
    return body;
}

Case placed(Case body, Vec3 shift, Vec3 velocity, float radians) {
    const Vec3 center = mean_of(body.state.position);
    const Basis turn = Basis{}.turned({0, 0, 1}, radians);
    for (Vec3& position : body.state.position) position = center + shift + turn.to_world(position - center);
    for (Vec3& own : body.state.velocity) own += velocity;
    return body;
}

Case together(Case first, const Case& second) {
    Scene& scene = first.scene;
    const auto count = static_cast<uint32_t>(scene.size());
    const auto append = [](auto& to, const auto& more) { to.insert(to.end(), more.begin(), more.end()); };
    first.state.append(second.state);
    append(scene.mass, second.scene.mass);
    append(scene.topology.rest, second.scene.topology.rest);
    append(scene.attributes[0].values, second.scene.attributes[0].values);
    append_cells(scene.topology.edges, second.scene.topology.edges, count);
    append_cells(scene.topology.faces, second.scene.topology.faces, count);
    append_cells(scene.topology.tets, second.scene.topology.tets, count);
    if (scene.prescribed.empty()) return first;
    scene.prescribed.resize(scene.size());
    first.forcing.prescribed = first.state;
    return first;
}

Case pinned(Case body, const std::function<bool(Vec3)>& picks) {
    for (const Vec3& position : body.state.position) body.scene.prescribed.push_back(picks(position) ? 1 : 0);
    body.forcing.prescribed = body.state;
    return body;
}

Model mesh_model(const Scene& scene, Law law, uint64_t seed) {
    Model model = seed == 0 ? zero_model(preset("mesh"), scene) : random_model(preset("mesh"), scene, seed);
    const float s = scene.spacing, g = 9.81F, time = std::sqrt(s / g);
    model.domain.reference = {s, g, 0, static_cast<double>(scene.size()), true};
    model.stages.springs = true;
    model.scales.clearance = 0.05F * s;
    model.scales.release = 3;
    const std::map<LawParameter, float> values{{law_stiffness, law.stiffness / (g * s)},
                                               {law_bending, law.bending / (g * s * s * s)},
                                               {law_poisson, law.poisson},
                                               {law_damping, law.damping / time},
                                               {law_bending_damping, law.damping / time},
                                               {law_friction, law.friction},
                                               {law_contact_friction, law.friction},
                                               {law_standoff, 0.25F},
                                               {law_ballast, law.ballast}};
    const size_t stride = model.domain.attributes.size() + 1;
    model.scales.springs.assign(law_size(stride - 1, model.domain.boundary_attributes.size()), 0);
    for (size_t k = 0; k < law_parameters; ++k) {
        const auto parameter = static_cast<LawParameter>(k);
        model.scales.springs[k * stride] =
            law_coefficient(parameter, values.contains(parameter) ? values.at(parameter) : law_table[k].first_guess);
    }
    return model;
}

State rolled(const Model& model, const Case& body, size_t frames) {
    State state = body.state;
    const auto stepper = make_learned_stepper(model, body.scene);
    while (frames-- > 0) stepper->advance(body.forcing, state);
    return state;
}

size_t count_crossings(const Topology& topology, const std::vector<Vec3>& x) {
    const auto turn = [&](uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
        const auto from_a = [&](uint32_t i) { return vbd::widen(x[i]) - vbd::widen(x[a]); };
        return dot(cross(from_a(b), from_a(c)), from_a(d));
    };
    constexpr double flat = 1e-14;
    size_t count = 0;
    for (const auto& [p, q] : edges_of_cells({{}, {}, topology.faces, {}})) {
        for (const auto& face : topology.faces) {
            const auto [a, b, c] = face;
            if (std::ranges::count(face, p) + std::ranges::count(face, q) > 0 ||
                turn(a, b, c, p) * turn(a, b, c, q) > -flat * flat)
                continue;
            const auto [low, high] = std::minmax({turn(p, q, a, b), turn(p, q, b, c), turn(p, q, c, a)});
            count += low > 0 || high < 0 ? 1 : 0;
        }
    }
    return count;
}

}  // namespace mote::test
