#include <boost/test/unit_test.hpp>

#include "simulator/step/learned_stepper.hpp"
#include "support/enclosures.hpp"

using namespace mote;
using namespace mote::test;
using Kind = Excursion::Kind;

namespace {

/// It knows a block of this size, at low speeds, on a floor that stands still.
Model modest_model(const Scene& scene) {
    Model model = zero_model({}, scene);
    model.weights[model.table.head_out.bias.value_or(0)][model.outputs[Output::hold].begin] = 1e-6F;  // so that it runs
    model.domain.depth = {0, 0.1};
    model.domain.wall_speed = {0, 0};
    model.domain.crowding = {0, 1.5};
    return model;
}

RolloutResult run(const Model& model, const Case& block, size_t frames) {
    Recording frames_seen("rollout", block.scene);
    return rollout(*make_learned_stepper(model, block.scene), first_frame(block), frames, frames_seen);
}

Excursion only_excursion(const RolloutResult& result, Kind kind) {
    BOOST_REQUIRE(result.excursions.size() == 1U);
    BOOST_REQUIRE(result.excursions[0].kind == kind);
    return result.excursions[0];
}

/// Every difference of velocity grows, in a box that the particles fill.
std::pair<Model, Case> unstable_gas() {
    Case block = sand_block(4);
    block.scene.boundary = {};
    block.scene.gravity = {};
    block.scene.box = Box::with_period({0.08F, 0.08F, 0.08F});
    Model model = zero_model({}, block.scene);
    model.weights[model.table.head_out.bias.value_or(0)][model.outputs[Output::viscosity].begin] = -0.1F;
    return {model, block};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(watch_suite)

BOOST_AUTO_TEST_CASE(a_fast_fall_is_noted_only_where_it_meets_the_floor) {
    Case drop = sand_block(2);
    std::ranges::fill(drop.state.velocity, Vec3{});
    for (Vec3& position : drop.state.position) position.y += 2;
    const Model model = modest_model(drop.scene);
    BOOST_TEST(run(model, drop, 60).excursions.empty());
    const Excursion speed = only_excursion(run(model, drop, 70), Kind::speed);
    BOOST_TEST(speed.frame == 64U);  // √(2 · 2 m / g) is 0.639 s
    BOOST_TEST(std::abs(speed.value - 0.63 * 9.81) < 1e-3);
    BOOST_TEST(speed.limit == 3);
    BOOST_TEST(speed.position.y < 0.12F);
    BOOST_TEST(has(describe(speed, drop.scene), "has a speed of 6.18"));
}

BOOST_AUTO_TEST_CASE(depth_crowding_and_a_moving_wall_are_each_noted_once) {
    const Case small = sand_block(4), tall = sand_block(10);
    const Model model = modest_model(small.scene);
    BOOST_TEST(run(model, small, 3).excursions.empty());
    const Excursion depth = only_excursion(run(model, tall, 3), Kind::depth);
    BOOST_TEST((depth.frame == 1 && std::abs(depth.value - 0.19) < 0.01 && depth.position.y < 0.02F));

    Case crowded = small;
    for (Vec3& position : crowded.state.position) position = 0.5F * position;
    BOOST_TEST(only_excursion(run(model, crowded, 3), Kind::crowding).value > 3);

    Case carried = small;
    carried.scene.boundary_moves = true;
    const auto stepper = make_learned_stepper(model, carried.scene);
    for (size_t step = 0; step < 3; ++step)
        stepper->advance(moved_walls(carried.scene, {{0.5F, 0, 0}, {}, {}, {}}, step), carried.state);
    BOOST_REQUIRE(stepper->excursions().size() == 1U);
    BOOST_TEST(
        (stepper->excursions()[0].kind == Kind::wall_speed && std::abs(stepper->excursions()[0].value - 0.5) < 1e-4));
}

BOOST_AUTO_TEST_CASE(the_work_of_a_wall_is_not_energy_from_nowhere) {
    Case block = sand_block(3);
    block.scene.boundary_moves = true;
    Model model = zero_model({}, block.scene);
    model.domain.speed = {0, 10};
    const auto stepper = make_learned_stepper(model, block.scene);
    for (size_t step = 0; step < 20; ++step)
        stepper->advance(moved_walls(block.scene, {{0, 5, 0}, {}, {}, {}}, step), block.state);
    BOOST_TEST(mean_of(block.state.velocity).y > 4.9F);
    BOOST_TEST(stepper->excursions().empty());
}

BOOST_AUTO_TEST_CASE(energy_from_nowhere_is_noted_and_then_a_runaway_diverges) {
    const auto [model, gas] = unstable_gas();
    const RolloutResult result = run(model, gas, 200);
    BOOST_REQUIRE(!result.excursions.empty());
    BOOST_TEST((result.excursions[0].kind == Kind::energy || result.excursions[0].kind == Kind::speed));
    BOOST_TEST(std::ranges::count(result.excursions, Kind::energy, &Excursion::kind) == 1);
    BOOST_TEST(has(result.divergence, "ran away"));
    BOOST_TEST(result.frames < 30U);

    Model bounded = model;
    bounded.scales.release = 0.5F;
    BOOST_TEST(!run(bounded, gas, 200).diverged());
}

BOOST_AUTO_TEST_SUITE_END()
