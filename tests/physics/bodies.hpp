#pragma once

#include <numbers>
#include <numeric>

#include "physics/solvers/meshing.hpp"
#include "physics/solvers/vbd.hpp"

// Shapes and meshed bodies, for the tests of meshing and of vertex block descent.
namespace mote::test::bodies {

inline constexpr float pi = std::numbers::pi_v<float>, g = 9.81F;

inline Solid solid_of(Solid::Kind kind, Vec3 center, Vec3 half, const Basis& basis = {}) {
    return {.kind = kind, .center = center, .basis = basis, .half = half};
}
inline Solid box(Vec3 center, Vec3 half, const Basis& basis = {}) {
    return solid_of(Solid::Kind::box, center, half, basis);
}
inline Solid ball(Vec3 center, float radius) { return solid_of(Solid::Kind::sphere, center, {radius, radius, radius}); }
inline Solid ground(Vec3 center = {}, const Basis& basis = {}) {
    return solid_of(Solid::Kind::plane, center, {3, 0, 3}, basis);
}

inline Topology joined(Topology mesh, const Topology& other) {
    const auto append = [shift = static_cast<uint32_t>(mesh.rest.size())](auto& cells, const auto& more) {
        for (auto cell : more) {
            for (uint32_t& vertex : cell) vertex += shift;
            cells.push_back(cell);
        }
    };
    append(mesh.edges, other.edges);
    append(mesh.faces, other.faces);
    append(mesh.tets, other.tets);
    mesh.rest.insert(mesh.rest.end(), other.rest.begin(), other.rest.end());
    return mesh;
}

/// A mesh that starts at rest: rubber in frames of 10 ms, or cloth in frames of 20 ms.
struct Body {
    Body(const Topology& mesh, float spacing) : state{mesh.rest, std::vector<Vec3>(mesh.rest.size())} {
        scene.dt = mesh.tets.empty() ? 0.02 : 0.01;
        scene.spacing = spacing;
        scene.gravity = {0, -g, 0};
        scene.mass = lumped_masses(mesh, mesh.tets.empty() ? 0.2F : 1000);
        scene.topology = mesh;
        forcing.prescribed = state;
    }

    template <class Material>
    void start(const Material& material, const std::vector<Obstacle>& obstacles = {},
               const VbdSettings& settings = {}) {
        solver = make_vbd(scene, material, obstacles, settings);
    }
    void run(size_t frames) {
        for (size_t frame = 0; frame < frames; ++frame) solver->advance(forcing, state);
    }
    void hold_up_to(float x) {
        for (const Vec3& point : scene.topology.rest) scene.prescribed.push_back(point.x < x + 1e-4F ? 1 : 0);
    }

    template <class Value>
    Vec3 mean(const Value& value) const {
        Vec3 sum;
        for (size_t i = 0; i < scene.size(); ++i) sum += scene.mass[i] * value(i);
        return sum / std::accumulate(scene.mass.begin(), scene.mass.end(), 0.0F);
    }
    Vec3 shift() const {
        return mean([&](size_t i) { return state.position[i] - scene.topology.rest[i]; });
    }
    Vec3 velocity() const {
        return mean([&](size_t i) { return state.velocity[i]; });
    }
    float top_speed() const { return norm(std::ranges::max(state.velocity, {}, squared_norm)); }

    /// The displacement of the end with the greatest x, once a drag on the body has brought it to rest.
    Vec3 settled_tip(float drag, size_t frames) {
        forcing.force.resize(scene.size());
        for (size_t frame = 0; frame < frames; ++frame) {
            for (size_t i = 0; i < scene.size(); ++i) forcing.force[i] = -drag * scene.mass[i] * state.velocity[i];
            run(1);
        }
        const float end = bounds_of(scene.topology.rest).high.x - 1e-4F;
        Vec3 sum;
        float count = 0;
        for (size_t i = 0; i < scene.size(); ++i) {
            if (scene.topology.rest[i].x < end) continue;
            sum += state.position[i] - scene.topology.rest[i];
            ++count;
        }
        return sum / count;
    }

    Scene scene;
    State state;
    Forcing forcing;
    std::unique_ptr<Stepper> solver;
};

inline Body rubber_block(Vec3 center = {}) {
    return {tetrahedralize(box(center, {0.06F, 0.04F, 0.04F}), 0.02F), 0.02F};
}
inline Body napkin(Vec3 center = {}) { return {make_sheet(center, {}, 0.3F, 0.3F, 0.03F), 0.03F}; }

inline float six_volumes(Vec3 a, Vec3 b, Vec3 c, Vec3 d) { return dot(cross(b - a, c - a), d - a); }

}  // namespace mote::test::bodies
