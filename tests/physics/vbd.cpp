#include "physics/solvers/vbd.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "physics/bodies.hpp"

using namespace mote;
using namespace mote::test::bodies;

namespace {

template <class Check>
void for_both_materials(const Check& check) {
    Body block = rubber_block(), sheet = napkin();
    block.start(Elastic{});
    check(block);
    sheet.start(Fabric{});
    check(sheet);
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

}  // namespace

BOOST_AUTO_TEST_SUITE(vbd_suite)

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
        BOOST_TEST(worst < 5e-5F);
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
        BOOST_TEST(std::abs(kept - 1) < 0.03F);
        BOOST_TEST(drift < 1e-5F);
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
    BOOST_TEST(difference < 2e-5F);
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
