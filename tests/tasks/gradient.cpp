#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "simulator/model/model_file.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "support/scenes.hpp"
#include "tasks/inverse/rollout_loss.hpp"
#include "training/autodiff/torch_backend.hpp"

namespace mote::test {
namespace {

/// A small body that slides down the side of a ball onto a floor.
std::string scene_of(const std::string& material, const std::string& body, double dt, double ball_x = 0.031) {
    return "frames = 7\nframe_dt = " + std::to_string(dt) + "\nspacing = 0.02\ngravity = [0, -9.81, 0]\n[material]\n" +
           material + "\n[[body]]\ndrop = 0.002\nvelocity = [0.3, -0.4, 0.1]\n" + body + R"(
[[obstacle]]
shape = "plane"
normal = [0, 1, 0]
width = 0.5
[[obstacle]]
shape = "sphere"
radius = 0.08
center = [)" +
           std::to_string(ball_x) + ", 0.1, 0.017]\n";
}

/// The loss jumps a little where a particle changes its nearest wall sample. The median of
/// differences over short intervals, which together span `step` either way, passes over those.
double median_slope(const std::function<double(double)>& loss, double step) {
    std::array<double, 9> slopes{};
    const double width = 2 * step / slopes.size();
    double left = loss(-step);
    for (size_t k = 0; k < slopes.size(); ++k) {
        const double right = loss(static_cast<double>(k + 1) * width - step);
        slopes[k] = (right - std::exchange(left, right)) / width;
    }
    std::ranges::sort(slopes);
    return slopes[slopes.size() / 2];
}

/// How far the gradient is from finite differences of the loss, over their size, for the numbers of one name.
double gradient_error(const Model& model, const DrawnScene& drawn, const std::string& name, double step,
                      const Goal& goal) {
    DesignSpace space{model, drawn.start, &drawn, drawn.frames, 2};
    space.vary(name);
    std::vector<double> values;
    values.reserve(space.variables.size());
    for (const Variable& variable : space.variables) values.push_back(variable.start);
    const auto loss_with = [&](size_t k, double change) {
        std::vector<double> changed = values;
        changed[k] += change;
        const Candidate candidate(space, changed);
        return run_candidate(*make_learned_stepper(model, candidate.scene()), candidate, goal, space.frames).loss;
    };
    const Candidate candidate(space, values);
    const auto stepper = make_learned_stepper(model, candidate.scene());
    const std::vector<double> gradient =
        loss_gradient(*stepper, *make_torch_adjoint(model, candidate.scene()), candidate, goal,
                      run_candidate(*stepper, candidate, goal, space.frames));
    double error = 0, size = 0;
    for (size_t k = 0; k < values.size(); ++k) {
        const double difference = median_slope([&](double change) { return loss_with(k, change); }, step);
        BOOST_TEST_MESSAGE(space.variables[k].label << ": " << gradient[k] << " against " << difference);
        error += std::pow(gradient[k] - difference, 2);
        size += difference * difference;
    }
    BOOST_TEST_MESSAGE(name << ": off by " << std::sqrt(error / size));
    return std::sqrt(error / size);
}

/// The median over the scenes, if there are several.
void check(const Model& model, const std::vector<DrawnScene>& scenes, const std::string& name, double step) {
    std::vector<double> errors;
    for (const DrawnScene& drawn : scenes) {
        Recording still("still", drawn.start.scene());
        for (size_t frame = 0; frame < drawn.frames; ++frame) still.write(drawn.start.state(), {});
        errors.push_back(
            gradient_error(model, drawn, name, step, *trajectory_goal(still, still.scene(), drawn.frames)));
    }
    std::ranges::sort(errors);
    BOOST_TEST(errors[errors.size() / 2] < 0.05, name);
}

void check_motion(const Model& model, const std::vector<DrawnScene>& scenes) {
    const std::vector<std::pair<std::string, double>> steps{
        {"velocity", 1e-3}, {"spin", 0.02}, {"position", 2e-5}, {"obstacle.1", 2e-5}, {"force", 0.03}};
    for (const auto& [name, step] : steps) check(model, scenes, name, step);
}

/// With a token for each particle, and a stride of 6.
constexpr const char* particle_sand = "../../tests/faults/released/sand";

/// Without merging, whose choice of partners flips too often for any difference to fit between two flips.
Model shipped(const std::string& name) {
    Model model = load_model(MOTE_MODELS "/" + name + ".safetensors");
    model.spec.merge_floor = 1000;
    model.spec.attention_window = 0;
    return model;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(gradient_suite)

BOOST_AUTO_TEST_CASE(six_steps_of_sand) {
    const DrawnScene drawn = draw(scene_of("kind = 'sand'", "shape = 'box'\nsize = [0.08, 0.06, 0.06]", 0.01));
    for (const char* name : {"sand", particle_sand}) {
        check(shipped(name), {drawn}, "friction_angle", 0.2);
        check_motion(shipped(name), {drawn});
    }
    check(shipped("sand"), {drawn}, "boundary.friction", 0.01);
}

BOOST_AUTO_TEST_CASE(a_rollout_that_ends_within_a_stride) {
    for (const auto& [name, frames] : {std::pair("sand", 11U), {particle_sand, 9U}}) {
        DrawnScene drawn = draw(scene_of("kind = 'sand'", "shape = 'box'\nsize = [0.08, 0.06, 0.06]", 0.01));
        const Model model = shipped(name);
        drawn.frames = frames;
        const auto stepper = make_learned_stepper(model, drawn.start.scene());
        record(*stepper, drawn.start, drawn.frames);
        BOOST_REQUIRE(stepper->frames_ahead() > 0);
        check(model, {drawn}, "velocity", 1e-3);
    }
}

BOOST_AUTO_TEST_CASE(frames_of_several_steps_of_paste_at_another_scale) {
    const Model model = shipped("paste");
    DrawnScene drawn =
        draw(scene_of("kind = 'paste'\ndensity = 2400", "shape = 'box'\nsize = [0.08, 0.06, 0.06]", 0.1, 0.2));
    drawn.frames = 2;
    check(model, {drawn}, "yield_stress", 5);
    check(model, {drawn}, "velocity", 1e-3);
}

BOOST_AUTO_TEST_CASE(six_steps_of_an_elastic_body) {
    const Model model = shipped("elastic");
    // A difference is off where it spans a change in the number of substeps.
    std::vector<DrawnScene> scenes;
    for (const double x : {0.028, 0.031, 0.034, 0.037, 0.04})
        scenes.push_back(draw(scene_of("kind = 'elastic'", "shape = 'box'\nsize = [0.06, 0.04, 0.04]", 0.01, x)));
    check(model, scenes, "youngs_modulus", 1000);
    check_motion(model, scenes);
}

BOOST_AUTO_TEST_CASE(six_steps_of_cloth) {
    const Model model = shipped("cloth");
    const std::string sheet = "shape = 'sheet'\nwidth = 0.12\ndepth = 0.1";
    // A limp sheet wrinkles, so that its slopes turn within any interval that rounding leaves usable.
    const std::string stiff = "kind = 'cloth'\nbending_stiffness = 1e-3\nstretch_stiffness = 50";
    std::vector<DrawnScene> scenes;
    for (const double x : {0.028, 0.031, 0.034, 0.037, 0.04}) scenes.push_back(draw(scene_of(stiff, sheet, 0.02, x)));
    check_motion(model, scenes);
    check(model, scenes, "bending_stiffness", 5e-6);
}

BOOST_AUTO_TEST_CASE(an_attribute_of_the_walls) {
    const DrawnScene drawn = draw(scene_of("kind = 'sand'", "shape = 'box'\nsize = [0.06, 0.04, 0.06]", 0.01));
    const Model sand = shipped(particle_sand);
    Domain domain = sand.domain;
    domain.boundary_attributes = {{"friction", "", {0.2, 0.8}}};
    Model model({.super_tokens = false}, sand.scales, domain);
    for (size_t i = 0; i < model.weights.size(); ++i) {
        model.weights[i] = random_values(model.weights[i].size(), i);
        for (float& weight : model.weights[i])
            weight *= model.table.parameters[i].role == Parameter::Role::fixed ? 1 : 0.05F;
    }
    const Quantities quantities(drawn.start.scene(), drawn.start.state().position);
    const auto goal = quantity_goal(quantities, {{"center.y", 0}}, drawn.frames);
    BOOST_TEST(gradient_error(model, drawn, "boundary.friction", 0.05, *goal) < 0.05);
}

BOOST_AUTO_TEST_CASE(a_long_rollout_keeps_few_frames) {
    const DrawnScene drawn = draw(
        "frames = 400\nframe_dt = 0.01\nspacing = 0.02\ngravity = [0, 0, 0]\n[material]\nkind = 'sand'\n"
        "[[body]]\nshape = 'box'\nsize = [0.02, 0.02, 0.04]");
    Model model = zero_model({}, drawn.start.scene());
    model.domain.speed = {0, 1};
    DesignSpace space{model, drawn.start, &drawn, drawn.frames};
    space.vary("velocity.x");
    const Quantities quantities(drawn.start.scene(), drawn.start.state().position);
    const double first = quantities.measure("center.x", drawn.start.state().position);
    const auto goal = quantity_goal(quantities, {{"center.x", first}}, drawn.frames);
    const Candidate candidate(space, {0.1});
    const auto stepper = make_learned_stepper(model, candidate.scene());
    const Outcome outcome = run_candidate(*stepper, candidate, *goal, drawn.frames);
    BOOST_TEST(outcome.checkpoints.size() == 20U);
    // In free flight the loss is (v t)².
    const auto gradient =
        loss_gradient(*stepper, *make_torch_adjoint(model, candidate.scene()), candidate, *goal, outcome);
    BOOST_TEST(gradient[0] == 2 * 0.1 * 3.99 * 3.99, boost::test_tools::tolerance(1e-3));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace mote::test
