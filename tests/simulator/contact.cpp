#include <boost/test/unit_test.hpp>
#include <numbers>

#include "physics/contact/untangle.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "support/meshes.hpp"

using namespace mote;
using namespace mote::test;

namespace {

constexpr float g = 9.81F;

/// A model of meshes, and one with springs and a token for each particle, as stored models are.
std::vector<Model> both_models(const Scene& scene) {
    Model springs = with_priors(zero_model({}, scene));
    springs.stages.incompressible = false;
    springs.scales.springs = {3, 0, -1, 0, -5, 0, std::log(0.5F), 0, 1, 0, -6, 0};
    return {mesh_model(scene), springs};
}

/// Of the particles from `first` on.
Vec3 mean_from(const std::vector<Vec3>& values, size_t first) {
    return mean_of({values.begin() + static_cast<ptrdiff_t>(first), values.end()});
}

Vec3 momentum_of(const Scene& scene, const State& state) {
    Vec3 sum;
    for (size_t i = 0; i < state.size(); ++i) sum += scene.mass[i] * state.velocity[i];
    return sum;
}

Case weightless(Case body) {
    body.scene.boundary = {};
    body.scene.gravity = {};
    return body;
}

/// The last state of a rollout in which nothing may cross in any frame.
State without_crossing(const Model& model, const Case& body, size_t frames) {
    State state = body.state;
    const auto stepper = make_learned_stepper(model, body.scene);
    size_t crossings = 0;
    for (size_t frame = 1; frame <= frames; ++frame) {
        stepper->advance(body.forcing, state);
        if (frame % 3 == 0) crossings += count_crossings(body.scene.topology, state.position);
    }
    BOOST_TEST(crossings == 0U);
    return state;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(contact_suite)

BOOST_AUTO_TEST_CASE(a_block_comes_to_rest_on_another) {
    const Case lower = elastic_box({0.12F, 0.04F, 0.12F});
    const Case both = together(lower, placed(elastic_box({0.06F, 0.06F, 0.06F}), {0.003F, 0.08F, 0.007F}));
    for (const Model& model : both_models(both.scene)) {
        const State end = without_crossing(model, both, 90);
        BOOST_TEST(std::abs(mean_from(end.position, lower.state.size()).y - (0.005F + 0.04F + 0.005F + 0.03F)) <
                   0.004F);
        BOOST_TEST(norm(mean_from(end.velocity, lower.state.size())) < 0.02F);
    }
}

BOOST_AUTO_TEST_CASE(on_a_slope_it_sticks_or_slides_there_as_coulomb_says) {
    const Case lower = pinned(elastic_box({0.4F, 0.04F, 0.08F}), [](Vec3) { return true; });
    Case both = together(lower, placed(elastic_box({0.08F, 0.04F, 0.04F}), {-0.12F, 0.046F, 0.003F}));
    for (const float degrees : {20.0F, 40.0F}) {
        const float angle = degrees * std::numbers::pi_v<float> / 180;
        both.scene.gravity = {g * std::sin(angle), -g * std::cos(angle), 0};
        for (const Model& model : both_models(both.scene)) {
            const auto speed = [&](size_t frames) {
                return mean_from(rolled(model, both, frames).velocity, lower.state.size()).x;
            };
            const float expected = g * std::max(std::sin(angle) - 0.5F * std::cos(angle), 0.0F),
                        found = (speed(35) - speed(15)) / 0.2F;
            BOOST_TEST(std::abs(found - expected) < 0.3F, degrees << " degrees: " << found << " against " << expected);
        }
    }
}

BOOST_AUTO_TEST_CASE(bodies_that_meet_head_on_turn_back_and_keep_their_momentum) {
    for (const Case& body : {elastic_box({0.06F, 0.06F, 0.06F}), rigid_cube()}) {
        for (const float speed : {0.5F, 3.0F}) {
            const Case both = weightless(together(placed(body, {-0.06F, 0, 0}, {2 * speed, 0, 0}),
                                                  placed(body, {0.06F, 0.002F, 0.001F}, {-speed, 0, 0})));
            for (const Model& model : both_models(both.scene)) {
                const State end = without_crossing(model, both, 15);
                const Vec3 before = momentum_of(both.scene, both.state);
                BOOST_TEST(norm(momentum_of(both.scene, end) - before) < 1e-4F * norm(before));
                BOOST_TEST(mean_from(end.velocity, body.state.size()).x > 0.49F * speed);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(they_also_meet_across_the_side_of_a_periodic_box) {
    const Case body = elastic_box({0.06F, 0.06F, 0.06F});
    Case both = weightless(together(placed(body, {-0.14F, 0, 0}, {-1, 0, 0}), placed(body, {0.14F, 0, 0}, {1, 0, 0})));
    both.scene.box = boxed(sand_block(2), 0.4F).scene.box;
    BOOST_TEST(mean_from(rolled(mesh_model(both.scene), both, 10).velocity, body.state.size()).x < 0);
}

BOOST_AUTO_TEST_CASE(a_pinned_sheet_catches_another_and_a_rope_catches_a_rope) {
    const Case net =
        pinned(placed(cloth_sheet(0.24F), {0, 0.3F, 0}), [](Vec3 point) { return std::abs(point.x) > 0.11F; });
    const Case sheets = together(net, placed(cloth_sheet(0.12F), {0.007F, 0.4F, 0.003F}, {0, -2, 0}, 0.2F));
    for (const Model& model : both_models(sheets.scene))
        BOOST_TEST(mean_from(without_crossing(model, sheets, 45).position, net.state.size()).y > 0.28F);

    const Case line = pinned(rope(13), [](Vec3 point) { return std::abs(point.x - 0.12F) > 0.11F; });
    Case across = rope(12);
    for (Vec3& point : across.state.position) point = {0.13F, 1.03F, point.x - 0.11F};
    const Case ropes = together(line, across);
    for (const Model& model : both_models(ropes.scene))
        BOOST_TEST(mean_from(rolled(model, ropes, 50).position, line.state.size()).y > 0.9F);
}

BOOST_AUTO_TEST_CASE(a_sheet_that_falls_on_its_edge_folds_without_crossing_itself) {
    const Case sheet = placed(cloth_sheet(0.3F), {0, 0.16F, 0}, {0, -1, 0}, 1.45F);
    for (const uint64_t seed : {0, 3}) {
        const State end = without_crossing(mesh_model(sheet.scene, {.bending = 1e-5F}, seed), sheet, 60);
        BOOST_TEST(bounds_of(end.position).size().x < 0.25F);
    }
}

BOOST_AUTO_TEST_CASE(a_model_without_springs_stops_at_the_other_body_too) {
    const Case net = pinned(placed(cloth_sheet(0.24F), {0, 0.3F, 0}), [](Vec3) { return true; });
    const Case sheets = together(net, placed(cloth_sheet(0.12F), {0.007F, 0.4F, 0.003F}, {0, -3, 0}));
    const State end = without_crossing(zero_model({}, sheets.scene), sheets, 21);
    BOOST_TEST(bounds_of(end.position).low.y == bounds_of(net.state.position).low.y);
}

BOOST_AUTO_TEST_CASE(what_has_crossed_is_taken_back_with_its_momentum) {
    const Case both = together(cloth_sheet(0.12F), placed(cloth_sheet(0.12F), {0.005F, 0.03F, 0.003F}));
    State end = both.state;
    Random random{1};
    for (size_t i = 0; i < end.size(); ++i)
        end.position[i] += 0.02F * (end.velocity[i] = 0.7F * random.normal_vector());
    const Vec3 before = momentum_of(both.scene, end);
    BOOST_TEST(count_crossings(both.scene.topology, end.position) > 10U);
    untangle(both.scene, ContactSurface(both.scene), both.state.position, end, [](State&) {});
    BOOST_TEST(count_crossings(both.scene.topology, end.position) == 0U);
    BOOST_TEST(norm(momentum_of(both.scene, end) - before) < 1e-4F * norm(before));
}

BOOST_AUTO_TEST_SUITE_END()
