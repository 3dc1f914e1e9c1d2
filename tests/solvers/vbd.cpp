#include "solvers/vbd.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <numbers>
#include <numeric>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "solvers/meshing.hpp"

using namespace mote;

namespace {

constexpr float pi = std::numbers::pi_v<float>, g = 9.81F;

Solid solid_of(Solid::Kind kind, Vec3 center, Vec3 half, const Basis& basis = {}) {
    return {.kind = kind, .center = center, .basis = basis, .half = half};
}
Solid box(Vec3 center, Vec3 half, const Basis& basis = {}) { return solid_of(Solid::Kind::box, center, half, basis); }
Solid ball(Vec3 center, float radius) { return solid_of(Solid::Kind::sphere, center, {radius, radius, radius}); }
Solid ground(Vec3 center = {}, const Basis& basis = {}) {
    return solid_of(Solid::Kind::plane, center, {3, 0, 3}, basis);
}

Topology joined(Topology mesh, const Topology& other) {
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

Body rubber_block(Vec3 center = {}) { return {tetrahedralize(box(center, {0.06F, 0.04F, 0.04F}), 0.02F), 0.02F}; }
Body napkin(Vec3 center = {}) { return {make_sheet(center, {}, 0.3F, 0.3F, 0.03F), 0.03F}; }

template <class Check>
void for_both_materials(const Check& check) {
    Body block = rubber_block(), sheet = napkin();
    block.start(Elastic{});
    check(block);
    sheet.start(Fabric{});
    check(sheet);
}

float six_volumes(Vec3 a, Vec3 b, Vec3 c, Vec3 d) { return dot(cross(b - a, c - a), d - a); }

/// Edges that pass through triangles, by brute force.
size_t count_crossings(const Body& body) {
    const std::vector<Vec3>& x = body.state.position;
    size_t crossings = 0;
    for (const auto& [p, q] : body.scene.topology.edges) {
        for (const auto& [a, b, c] : body.scene.topology.faces) {
            if (p == a || p == b || p == c || q == a || q == b || q == c) continue;
            if (six_volumes(x[a], x[b], x[c], x[p]) * six_volumes(x[a], x[b], x[c], x[q]) >= 0) continue;
            const auto [low, high] =
                std::minmax({six_volumes(x[p], x[q], x[a], x[b]), six_volumes(x[p], x[q], x[b], x[c]),
                             six_volumes(x[p], x[q], x[c], x[a])});
            if (low > 1e-11F || high < -1e-11F) ++crossings;
        }
    }
    return crossings;
}

/// Over Timoshenko's q L^4 / (8 E I) + q L^2 / (2 kappa G A), for a beam five times as long as it is thick.
float cantilever_ratio(float cells) {
    const float length = 0.2F, side = 0.04F, modulus = 1e6F, poisson = 0.3F, gravity = 1, pitch = side / cells;
    Body beam(tetrahedralize(box({length / 2, 0, 0}, {length / 2, side / 2, side / 2}), pitch), pitch);
    beam.scene.gravity = {0, -gravity, 0};
    beam.scene.dt = 0.005;
    beam.hold_up_to(0);
    beam.start(Elastic{modulus, poisson, 0});
    const float load = 1000 * gravity, shear = modulus / (2 + 2 * poisson),
                kappa = 10 * (1 + poisson) / (12 + 11 * poisson);
    const float expected =
        load * length * length * (1.5F * length * length / (modulus * side * side) + 0.5F / (kappa * shear));
    return -beam.settled_tip(55, 56).y / expected;
}

/// How far a body goes down a slope in three spells of 0.2 s. Friction is 0.5: it holds up to 26.6 degrees.
std::array<float, 3> slide(bool cloth, float degrees) {
    const Basis slope = Basis{}.turned({0, 0, 1}, degrees * pi / 180);
    Body body = cloth ? Body(make_sheet(0.0075F * slope.axis[1], slope, 0.3F, 0.3F, 0.03F), 0.03F)
                      : Body(tetrahedralize(box(0.025F * slope.axis[1], {0.06F, 0.02F, 0.04F}, slope), 0.02F), 0.02F);
    const std::vector<Obstacle> obstacles{{ground({}, slope), 0.5F}};
    cloth ? body.start(Fabric{}, obstacles) : body.start(Elastic{}, obstacles);
    std::array<float, 3> spells{};
    for (float& spell : spells) {
        const Vec3 before = body.shift();
        body.run(cloth ? 10 : 20);
        spell = dot(before - body.shift(), slope.axis[0]);
    }
    return spells;
}

Body two_sheets(Vec3 at) {
    const Basis turned = Basis{}.turned({0, 1, 0}, 0.5F);
    return {joined(make_sheet(at + Vec3{0, 0.24F, 0}, {}, 0.6F, 0.6F, 0.03F),
                   make_sheet(at + Vec3{0.02F, 0.34F, 0}, turned, 0.45F, 0.45F, 0.03F)),
            0.03F};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(vbd_suite)

BOOST_AUTO_TEST_CASE(meshes_have_the_volume_and_a_closed_outward_surface) {
    const Basis mirrored = Basis{{{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}.turned(normalized({1, 2, 3}), 1);
    const std::vector<std::pair<Solid, float>> cases{
        {box({1, 2, 3}, {0.05F, 0.07F, 0.033F}, mirrored), 8 * 0.05F * 0.07F * 0.033F},
        {ball({}, 0.1F), 4 * pi / 3000},
        {ball({}, 0.075F), 4 * pi / 3 * std::pow(0.075F, 3.0F)},
        {solid_of(Solid::Kind::cylinder, {}, {0.07F, 0.1F, 0.07F}), pi * 0.07F * 0.07F * 0.2F}};
    for (const auto& [solid, volume] : cases) {
        const Topology mesh = tetrahedralize(solid, 0.02F);
        const std::vector<Vec3>& x = mesh.rest;
        const std::vector<float> masses = lumped_masses(mesh, 1);
        const float total = std::accumulate(masses.begin(), masses.end(), 0.0F);
        float enclosed = 0, smallest = INFINITY;
        for (const auto& [a, b, c] : mesh.faces) enclosed += six_volumes(solid.center, x[a], x[b], x[c]) / 6;
        for (const auto& [a, b, c, d] : mesh.tets) smallest = std::min(smallest, six_volumes(x[a], x[b], x[c], x[d]));
        BOOST_TEST_MESSAGE(fmt::format("{} vertices: {:.4f} of the volume, smallest tetrahedron {:.3f} cells", x.size(),
                                       total / volume, smallest / 6 / 8e-6));
        BOOST_TEST(std::abs(total / volume - 1) < 0.05F);
        BOOST_TEST(std::abs(enclosed / total - 1) < 1e-4F);
        float furthest = 0;
        for (const auto& face : mesh.faces) furthest = std::max(furthest, std::abs(solid.nearest(x[face[0]]).distance));
        BOOST_TEST_MESSAGE(fmt::format("outer vertices within {:.3f} pitches of the surface", furthest / 0.02F));
        BOOST_TEST(furthest < 0.2F * 0.02F);
        BOOST_TEST(smallest > 0);
        BOOST_TEST(std::ranges::min(masses) > 0);
    }
    BOOST_TEST(tetrahedralize(ball({}, 0.004F), 0.02F).empty());
}

BOOST_AUTO_TEST_CASE(a_sheet_has_its_area_and_faces_up) {
    const Topology sheet = make_sheet({1, 0, 0}, {}, 0.31F, 0.2F, 0.03F);
    const std::vector<float> masses = lumped_masses(sheet, 2);
    BOOST_TEST(std::abs(std::accumulate(masses.begin(), masses.end(), 0.0F) - 2 * 0.31F * 0.2F) < 1e-5F);
    for (const auto& [a, b, c] : sheet.faces) {
        BOOST_TEST(six_volumes(sheet.rest[a], sheet.rest[b], sheet.rest[c], {0, 1, 0}) > 0);
    }
}

BOOST_AUTO_TEST_CASE(free_fall_is_a_parabola) {
    for_both_materials([](Body& body) {
        const Vec3 thrown{1, 0.5F, 0};
        std::ranges::fill(body.state.velocity, thrown);
        float worst = 0;
        for (int frame = 1; frame <= 30; ++frame) {
            body.run(1);
            const auto t = static_cast<float>(frame * body.scene.dt);
            worst = std::max({worst, norm(body.shift() - t * thrown - t * t / 2 * body.scene.gravity) / (g * t * t / 2),
                              norm(body.velocity() - thrown - t * body.scene.gravity) / (g * t)});
        }
        BOOST_TEST_MESSAGE(fmt::format("free fall: relative error {:.2g}", worst));
        BOOST_TEST(worst < 1e-3F);
    });
}

BOOST_AUTO_TEST_CASE(a_spinning_body_keeps_its_momentum_and_spin) {
    for_both_materials([](Body& body) {
        body.scene.gravity = {};
        State& state = body.state;
        for (size_t i = 0; i < state.size(); ++i) {
            state.velocity[i] = Vec3{1, 0, 0} + cross({3, 9, 3}, state.position[i]);
        }
        const auto spin = [&] {
            const Vec3 center = body.shift();
            return body.mean([&](size_t i) { return cross(state.position[i] - center, state.velocity[i]); });
        };
        const Vec3 before = spin();
        body.run(60);
        const float kept = dot(spin(), before) / squared_norm(before), drift = norm(body.velocity() - Vec3{1, 0, 0});
        BOOST_TEST_MESSAGE(fmt::format("10 rad/s: {:.4f} of the spin kept, velocity off by {:.2g} m/s", kept, drift));
        BOOST_TEST(std::abs(kept - 1) < 0.1F);
        BOOST_TEST(drift < 0.01F);
    });
}

BOOST_AUTO_TEST_CASE(a_cantilever_converges_to_beam_theory) {
    const float coarse = cantilever_ratio(2), medium = cantilever_ratio(4), fine = cantilever_ratio(6);
    BOOST_TEST_MESSAGE(
        fmt::format("2, 4 and 6 cells thick: {:.3f}, {:.3f} and {:.3f} of theory", coarse, medium, fine));
    BOOST_TEST(coarse < medium);
    BOOST_TEST(medium < fine);
    BOOST_TEST(std::abs(fine - 1) < 0.1F);
}

BOOST_AUTO_TEST_CASE(a_hanging_strip_stretches_by_its_weight) {
    Body strip(make_sheet({0.3F, 0, 0}, {}, 0.6F, 0.12F, 0.03F), 0.03F);
    strip.scene.gravity = {g, 0, 0};
    strip.hold_up_to(0);
    strip.start(Fabric{.stretch_stiffness = 200});
    const float ratio = strip.settled_tip(0, 100).x / (0.2F * g * 0.6F * 0.6F / (2 * 200));
    BOOST_TEST_MESSAGE(fmt::format("hanging strip: {:.4f} of theory", ratio));
    BOOST_TEST(std::abs(ratio - 1) < 0.02F);
}

/// Two rows are held. The hinge on the second stands for half a cell to either side, so the clamp is between them.
BOOST_AUTO_TEST_CASE(a_cloth_cantilever_bends_by_its_stiffness) {
    const float length = 0.315F, gravity = 0.02F, stiffness = 1e-3F;
    Body strip(make_sheet({0.15F, 0, 0}, {}, 0.33F, 0.12F, 0.03F), 0.03F);
    strip.scene.gravity = {0, -gravity, 0};
    strip.hold_up_to(0.015F);
    strip.start(Fabric{.bending_stiffness = stiffness});
    const float ratio = -strip.settled_tip(4.5F, 200).y / (0.2F * gravity * std::pow(length, 4.0F) / (8 * stiffness));
    BOOST_TEST_MESSAGE(fmt::format("cloth cantilever: {:.4f} of theory", ratio));
    BOOST_TEST(std::abs(ratio - 1) < 0.05F);
}

BOOST_AUTO_TEST_CASE(a_curved_sheet_returns_to_its_rest_shape) {
    Topology mesh = make_sheet({}, {}, 0.24F, 0.12F, 0.03F);
    const std::vector<Vec3> flat = mesh.rest;
    for (Vec3& p : mesh.rest) p = {0.1F * std::sin(10 * p.x), 0.1F * std::cos(10 * p.x), p.z};
    Body shell(mesh, 0.03F);
    shell.scene.gravity = {};
    shell.state.position = flat;
    shell.start(Fabric{.bending_stiffness = 1e-3F});
    shell.settled_tip(15, 60);
    const Vec3 size = bounds_of(shell.state.position).size();
    BOOST_TEST(norm(size - bounds_of(mesh.rest).size()) < 1e-3F);
    BOOST_TEST(shell.state.position[flat.size() / 2].y > shell.state.position[0].y);
}

BOOST_AUTO_TEST_CASE(bodies_stick_or_slide_as_coulomb_says) {
    for (const bool cloth : {false, true}) {
        const float creep = slide(cloth, 24)[2];
        const std::array<float, 3> spells = slide(cloth, 35);
        const float expected = g * (std::sin(35 * pi / 180) - 0.5F * std::cos(35 * pi / 180));
        const float ratio = (spells[2] - spells[1]) / 0.04F / expected;
        BOOST_TEST_MESSAGE(
            fmt::format("creep at 24 degrees {:.2g} m; acceleration at 35 {:.4f} of theory", creep, ratio));
        BOOST_TEST(std::abs(creep) < 1e-5F);
        BOOST_TEST(std::abs(ratio - 1) < 0.02F);
    }
}

BOOST_AUTO_TEST_CASE(a_turntable_carries_a_sheet) {
    const Vec3 at{5, 0, 0};
    Body sheet = napkin(at + Vec3{0, 0.0075F, 0});
    sheet.start(Fabric{},
                {{ground(at), 0.5F, {.velocity = {0.1F, 0, 0}, .spin = {0, 1, 0}, .pivot = at, .schedule = {}}}});
    sheet.run(25);
    const Vec3 arm = sheet.state.position[0] - at - Vec3{0.05F, 0, 0};
    BOOST_TEST(norm(sheet.state.velocity[0] - Vec3{0.1F, 0, 0} - cross({0, 1, 0}, arm)) < 1e-3F);
    BOOST_TEST(std::abs(arm.y - 0.0075F) < 1e-5F);
}

/// The control drops the upper sheet alone, and finds that it ends up through the lower one.
BOOST_AUTO_TEST_CASE(a_drape_passes_through_nothing) {
    Body cloth = two_sheets({});
    const Solid sphere = ball({0, 0.1F, 0}, 0.1F);
    cloth.start(Fabric{}, {{ground()}, {sphere}});
    size_t crossings = 0;
    float nearest = INFINITY;
    for (int look = 0; look < 15; ++look) {
        cloth.run(5);
        crossings += count_crossings(cloth);
        for (const Vec3& p : cloth.state.position) nearest = std::min({nearest, p.y, sphere.nearest(p).distance});
    }
    BOOST_TEST_MESSAGE(fmt::format("drape: {} crossings, {:.4f} spacings from obstacles, top speed {:.2g} m/s",
                                   crossings, nearest / 0.03F, cloth.top_speed()));
    BOOST_TEST(crossings == 0U);
    BOOST_TEST(nearest > 0.24F * 0.03F);

    Body upper(make_sheet({0.02F, 0.34F, 0}, Basis{}.turned({0, 1, 0}, 0.5F), 0.45F, 0.45F, 0.03F), 0.03F);
    upper.start(Fabric{}, {{ground()}, {sphere}});
    upper.run(30);
    std::ranges::copy_backward(upper.state.position, cloth.state.position.end());
    BOOST_TEST(count_crossings(cloth) > 0U);
}

BOOST_AUTO_TEST_CASE(a_twisted_sheet_does_not_pass_through_itself) {
    Body sheet(make_sheet({}, {}, 0.48F, 0.36F, 0.03F), 0.03F);
    const std::vector<Vec3>& rest = sheet.scene.topology.rest;
    for (const Vec3& point : rest) sheet.scene.prescribed.push_back(std::abs(point.x) > 0.23F ? 1 : 0);
    sheet.start(Fabric{});
    for (int frame = 1; frame <= 50; ++frame) {
        const Basis turned = Basis{}.turned({1, 0, 0}, 2 * pi * static_cast<float>(frame) / 50);
        for (size_t i = 0; i < rest.size(); ++i) {
            if (rest[i].x > 0) sheet.forcing.prescribed.position[i] = turned.to_world(rest[i]);
        }
        sheet.run(1);
    }
    BOOST_TEST(count_crossings(sheet) == 0U);
}

BOOST_AUTO_TEST_CASE(a_block_comes_to_rest_on_another) {
    Body blocks(joined(tetrahedralize(box({0, 0.025F, 0}, {0.06F, 0.02F, 0.06F}), 0.02F),
                       tetrahedralize(box({0.005F, 0.12F, 0.007F}, {0.04F, 0.02F, 0.04F}), 0.02F)),
                0.02F);
    blocks.start(Elastic{}, {{ground()}});
    blocks.run(100);
    BOOST_TEST_MESSAGE(fmt::format("stacked blocks: top speed {:.2g} m/s", blocks.top_speed()));
    BOOST_TEST(count_crossings(blocks) == 0U);
    BOOST_TEST(std::abs(bounds_of(blocks.state.position).high.y - 0.091F) < 0.002F);
    BOOST_TEST(blocks.top_speed() < 1e-3F);
}

BOOST_AUTO_TEST_CASE(handles_are_followed) {
    Body block = rubber_block();
    const Vec3 velocity{0.3F, 0.1F, 0};
    block.scene.gravity = {};
    block.hold_up_to(-0.06F);
    block.start(Elastic{.damping = 0.02F});
    std::ranges::fill(block.forcing.prescribed.velocity, velocity);
    for (int frame = 0; frame < 80; ++frame) {
        for (Vec3& target : block.forcing.prescribed.position) target += 0.01F * velocity;
        block.run(1);
        BOOST_TEST((block.state.position[0] == block.forcing.prescribed.position[0]));
        BOOST_TEST((block.state.velocity[0] == velocity));
    }
    BOOST_TEST(norm(block.shift() - 0.8F * velocity) < 1e-4F);
}

BOOST_AUTO_TEST_CASE(a_far_scene_gives_the_same_motion) {
    const auto bounce = [](Vec3 at) {
        Body block = rubber_block(at + Vec3{0, 0.1F, 0});
        block.start(Elastic{}, {{ground(at)}});
        block.run(25);
        return block.shift();
    };
    const float difference = norm(bounce({100, 100, 100}) - bounce({}));
    BOOST_TEST_MESSAGE(fmt::format("100 m away: {:.2g} m of difference", difference));
    BOOST_TEST(difference < 1e-4F);
}

BOOST_AUTO_TEST_CASE(threads_change_no_bit) {
    const auto drop = [](size_t threads) {
        const size_t before = thread_count();
        set_thread_count(threads);
        Body cloth(joined(make_sheet({0, 0.01F, 0}, {}, 1.2F, 1.2F, 0.03F), napkin({0.01F, 0.025F, 0}).scene.topology),
                   0.03F);
        cloth.start(Fabric{}, {{ground()}}, {.substeps = 20});
        cloth.run(3);
        set_thread_count(before);
        return cloth.state;
    };
    const State one = drop(1), two = drop(2);
    BOOST_TEST((one.position == two.position));
    BOOST_TEST((one.velocity == two.velocity));
}

BOOST_AUTO_TEST_CASE(hopeless_scenes_are_reported) {
    const auto has_diverged = [](const Error& error) { return error.fault() == Fault::diverged; };
    Body block = rubber_block();
    block.start(Elastic{.youngs_modulus = 1e20F});
    BOOST_CHECK_EXCEPTION(block.run(1), Error, has_diverged);
    block.start(Elastic{});
    block.state.velocity[5].x = NAN;
    BOOST_CHECK_EXCEPTION(block.run(1), Error, has_diverged);
    BOOST_CHECK_THROW(napkin().start(Elastic{}), Error);
}

BOOST_AUTO_TEST_SUITE_END()
