#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>
#include <numbers>

#include "evaluation/baseline.hpp"
#include "evaluation/lagrangebench.hpp"
#include "evaluation/summary.hpp"
#include "geometry/distances.hpp"
#include "geometry/rigid_topology.hpp"
#include "support/enclosures.hpp"
#include "support/scenes.hpp"

using namespace mote;
using namespace mote::test;

namespace {

/// Moves every particle by the same amount at each step, until it has no steps left and gives NaN.
struct Drift final : Stepper {
    explicit Drift(Vec3 step, size_t steps = SIZE_MAX) : step(step), steps(steps) {}

    void advance(const Forcing& /*forcing*/, State& state) override {
        if (steps-- == 0) step.x = NAN;
        for (Vec3& position : state.position) position += step;
    }

    Vec3 step;
    size_t steps;
};

Recording run(const Case& block, Drift stepper, size_t frames) { return record(stepper, first_frame(block), frames); }

/// Turns a body about its centre, and swells and moves it, by the same at each step.
struct Tumble final : Stepper {
    Tumble(Vec3 axis, float degrees, Vec3 step = {}, float swell = 1)
        : turn(Basis().turned(normalized(axis), degrees * std::numbers::pi_v<float> / 180)), step(step), swell(swell) {}

    void advance(const Forcing& /*forcing*/, State& state) override {
        const Vec3 center = mean_of(state.position);
        for (Vec3& position : state.position) position = center + step + swell * turn.to_world(position - center);
    }

    Basis turn;
    Vec3 step;
    float swell;
};

/// Five frames of a cube or square with an edge of 0.1 and `side` particles along it, which starts askew.
Recording toss(Tumble motion, size_t side = 2, int dimension = 3) {
    Case block = sand_block(side, dimension);
    for (size_t i = 0; i < block.state.size(); ++i) {
        for (size_t axis = 0, rest = i; axis < 3; ++axis, rest /= side) {
            block.state.position[i][axis] = 0.1F * static_cast<float>(rest % side) / static_cast<float>(side - 1);
        }
    }
    Tumble(dimension == 3 ? Vec3{1, 2, 3} : Vec3{0, 0, 1}, 37).advance({}, block.state);
    return record(motion, first_frame(block), 5);
}

template <class Motion>
StepperFactory copies_of(const Motion& motion) {
    return [=](const Scene&) { return std::make_unique<Motion>(motion); };
}

template <class Motion>
Trial trial(const Trajectory& truth, const Motion& model) {
    return run_trial("trial", truth, copies_of(model));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(measures_suite)

BOOST_AUTO_TEST_CASE(errors_of_a_known_drift, *boost::unit_test::tolerance(1e-3)) {
    const Recording truth = run(sand_block(3), Drift({0.01F, 0, 0}), 7);
    BOOST_TEST(trial(truth, Drift({0.01F, 0, 0})).model.relative_error == 0.0);
    BOOST_TEST(trial(truth, Drift({})).model.relative_error == 1.0);

    const auto summary = summarize({trial(truth, Drift({0.013F, 0, 0})), trial(truth, Drift({0.007F, 0, 0}))});
    BOOST_TEST(summary["relative_error"].get<double>() == 0.3);
    BOOST_TEST(summary["position_mse"]["1"].get<double>() == 9e-6 / 3);
    BOOST_TEST(summary["position_mse"]["5"].get<double>() == 9e-6 / 3 * (1 + 4 + 9 + 16 + 25) / 5);
    BOOST_TEST(summary["sinkhorn"].get<double>() == 0.018 * 0.018, boost::test_tools::tolerance(0.02));
}

BOOST_AUTO_TEST_CASE(a_diverged_rollout_is_counted_and_stays_in_the_mean, *boost::unit_test::tolerance(1e-3)) {
    const Recording truth = run(sand_block(3), Drift({0.01F, 0, 0}), 4);
    const auto summary = summarize({trial(truth, Drift({0.01F, 0, 0})), trial(truth, Drift({0.01F, 0, 0}, 1))});
    BOOST_TEST(summary["diverged"].get<int>() == 1);
    BOOST_TEST(summary["relative_error"].get<double>() == std::sqrt((1.0 + 4) / (1 + 4 + 9)) / 2);
}

// Errors that grow evenly over frames 0 to 4 have a mean of two steps' worth.
BOOST_AUTO_TEST_CASE(rigid_errors_of_a_known_offset_and_turn, *boost::unit_test::tolerance(1e-3)) {
    for (const auto& [side, dimension] : {std::pair{2U, 3}, {4U, 3}, {3U, 2}}) {
        const Vec3 axis = dimension == 3 ? Vec3{-2, 1, 1} : Vec3{0, 0, 1};
        const Recording truth = toss({axis, 20, {0.01F, 0, 0}}, side, dimension);
        const auto summary = summarize(
            {run_trial("near", truth, copies_of(Tumble(axis, 23, {0.013F, 0.004F, 0})), copies_of(Drift({}))),
             run_trial("swollen", truth, copies_of(Tumble(axis, 13, {0.01F, 0.015F, 0}, 1.1F)), copies_of(Drift({})))});
        const auto value = [&](const char* key) { return summary.at(nlohmann::json::json_pointer(key)).get<double>(); };
        BOOST_TEST(value("/rigid/width") == 0.1);
        BOOST_TEST(value("/per_trajectory/0/center_error") == 0.1);
        BOOST_TEST(value("/per_trajectory/1/rotation_error") == 14.0);
        BOOST_TEST(value("/rigid/center_error") == 0.2);
        BOOST_TEST(value("/rigid/center_standard_error") == 0.1);
        BOOST_TEST(value("/rigid/rotation_error") == 10.0);
        BOOST_TEST(value("/rigid/rotation_standard_error") == 4.0);
        BOOST_TEST(value("/rigid_without_network/rotation_error") == 40.0);
        BOOST_TEST(summary_table(summary)[4][1] == "20.0 ± 10.0");
    }
}

BOOST_AUTO_TEST_CASE(a_turn_counts_the_short_way_round_and_a_diverged_body_is_held,
                     *boost::unit_test::tolerance(1e-3)) {
    const Recording truth = toss({{0, 1, 0}, 60, {0.01F, 0, 0}});
    const RigidError held = trial(truth, Drift({0.01F, 0, 0}, 1)).model.rigid.value_or(RigidError{});
    BOOST_TEST(held.center == (0.1 + 0.2 + 0.3) / 5);
    BOOST_TEST(held.rotation == (60.0 + 120 + 180 + 120) / 5);
}

BOOST_AUTO_TEST_CASE(only_a_truth_that_keeps_its_shape_has_rigid_errors) {
    const Drift still({});
    const Trial rigid = trial(toss({{0, 1, 0}, 5, {}, 1.002F}), still),
                soft = trial(toss({{0, 1, 0}, 5, {}, 1.01F}), still);
    BOOST_TEST((rigid.model.rigid && rigid.baseline.rigid && !soft.model.rigid));
    BOOST_TEST(!summarize({rigid, soft}).contains("rigid"));
    BOOST_TEST(!trial(toss({{0, 1, 0}, 0, {}, -1}), still).model.rigid);  // a mirror image

    Case rod = sand_block(2);
    for (Vec3& position : rod.state.position) position = position.x * Vec3{1, 2, 3};
    BOOST_TEST(!trial(run(rod, still, 3), still).model.rigid);
    BOOST_TEST(!trial(run(sand_block(1), still, 3), still).model.rigid);
}

BOOST_AUTO_TEST_CASE(cloud_distances_ignore_the_order_of_points, *boost::unit_test::tolerance(1e-5)) {
    std::vector<Vec3> cloud = sand_block(4).state.position;
    const std::vector<Vec3> reversed(cloud.rbegin(), cloud.rend());
    BOOST_TEST(chamfer_distance(cloud, reversed) == 0.0);
    BOOST_TEST(sinkhorn_divergence(cloud, reversed) < 1e-8);
    for (Vec3& point : cloud) point.y += 0.001F;
    BOOST_TEST(chamfer_distance(cloud, reversed) == 0.001);
}

BOOST_AUTO_TEST_CASE(an_oracle_scores_zero_on_wrapped_data) {
    const Case block = boxed(sand_block(3), 0.06F);
    const Drift oracle({1.0F / 64, 0, 0});
    const Recording path = run(block, oracle, 2 * BenchWindow::length + 3);
    Recording wrapped("wrapped", block.scene);
    for (size_t frame = 0; frame < path.frames(); ++frame) {
        State state = path[frame];
        for (Vec3& position : state.position) position = block.scene.box.minimum_image(position);
        wrapped.write(state, {});
    }
    const Measures measures = trial(wrapped, oracle).model;
    BOOST_TEST((measures.relative_error < 1e-6 && measures.chamfer < 1e-6 && measures.sinkhorn < 1e-9));
    BOOST_TEST(std::abs(trial(wrapped, Drift({})).model.relative_error - 1) < 1e-5);

    LagrangeBench bench(2);
    for (const size_t index : {0, 1}) bench.add({wrapped, index}, copies_of(oracle));
    const auto summary = bench.summary();
    for (const char* key : {"mse1", "mse5", "mse10", "mse20", "sinkhorn", "e_kin"}) {
        BOOST_TEST(summary[key].get<double>() < 1e-5 * summary["baseline"][key].get<double>(), key);
    }
}

BOOST_AUTO_TEST_CASE(sinking_through_the_floor_is_a_leak_and_stretching_is_strain) {
    Case block = sand_block(3);
    const Plausibility sunk = plausibility_of(run(block, Drift({0, -0.01F, 0}), 30));
    BOOST_TEST((sunk.leaked == 1 && sunk.penetration > 0.04 && !sunk.edge_strain));

    block.scene.topology = rigid_topology(block.state.position);
    for (Vec3& point : block.state.position) point = 1.1F * point;
    const Plausibility stretched = plausibility_of(run(block, Drift({}), 3));
    BOOST_TEST((stretched.leaked == 0 && stretched.penetration == 0));
    BOOST_TEST(std::abs(stretched.edge_strain.value_or(0) - 0.1) < 1e-5);
}

BOOST_AUTO_TEST_CASE(a_leak_counts_however_fast_it_is_and_though_the_particle_comes_back) {
    const Case block = sand_block(3);
    Recording visit = first_frame(block);
    State state = block.state;
    for (size_t i = 0; i < 9; ++i) state.position[i].y = -5;
    visit.write(state, {});
    visit.write(block.state, {});
    BOOST_TEST(std::abs(plausibility_of(visit).leaked - 1.0 / 3) < 1e-9);

    Case under = block;
    for (Vec3& point : under.state.position) point.y -= 0.07F;
    BOOST_TEST(plausibility_of(run(under, Drift({0, -0.01F, 0}), 10)).leaked == 0);
    BOOST_TEST(plausibility_of(run(under, Drift({0, 0.1F, 0}), 3)).leaked == 1);
}

BOOST_AUTO_TEST_CASE(the_baseline_stays_in_a_turning_drum) {
    Case block = sand_block(3);
    block.scene.boundary = drum_samples(0.15F, block.scene.spacing, 3);
    block.scene.boundary_moves = true;
    const auto baseline = make_no_interaction(block.scene);
    for (size_t step = 0; step < 300; ++step)
        baseline->advance(moved_walls(block.scene, {{}, {0, 0, 6}, {}, {}}, step), block.state);
    for (const Vec3& position : block.state.position)
        BOOST_TEST(drum_gap(position, 0.15F) > -0.1F * block.scene.spacing);
    BOOST_TEST(baseline->projections() > 300U);
}

BOOST_AUTO_TEST_CASE(the_baseline_stops_on_the_floor_however_fast_it_comes) {
    Case block = sand_block(3);
    std::ranges::fill(block.state.velocity, Vec3{1, -20, 0});
    const Recording fall = record(*make_no_interaction(block.scene), first_frame(block), 6);
    BOOST_TEST(std::abs(bounds_of(fall[5].position).low.y) < 2e-3F * block.scene.spacing);
    BOOST_TEST(largest_difference(fall[5].position, fall[1].position) < 1e-6F);
}

BOOST_AUTO_TEST_SUITE_END()
