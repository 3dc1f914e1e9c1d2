#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <numbers>

#include "simulator/features/geometry.hpp"
#include "support/scenes.hpp"

using namespace mote;
using namespace mote::test;

namespace {

constexpr float g = 9.81F, density = 1000;

struct Material {
    float youngs_modulus = 1e5F, damping = 0.004F, friction = 0.5F;
};

/// The predictor alone, for a solid with Poisson's ratio 0.25.
State predict(const Case& body, Material parameters, size_t steps) {
    Model model = zero_model({}, body.scene);
    const auto dt = static_cast<float>(body.scene.dt);
    const float stiffness = 6 * parameters.youngs_modulus / density / std::pow(model.scales.radius / dt, 2.0F);
    for (const float parameter : {stiffness, parameters.damping / dt, 0.01F, parameters.friction, 2.0F, 1e-9F}) {
        model.scales.springs.insert(model.scales.springs.end(), {std::log(parameter), 0});
    }
    model.stages.springs = true;
    const SceneGeometry geometry(model, body.scene);
    StepGeometry step(geometry);
    State state = body.state;
    const Forcing forcing{{}, body.state, {}};
    for (size_t k = 0; k < steps; ++k) {
        step.predict(state, forcing);
        state = step.predicted();
    }
    return state;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(springs_suite)

BOOST_AUTO_TEST_CASE(a_body_at_its_rest_shape_falls_freely) {
    for (Case body : {elastic_box({0.08F, 0.06F, 0.1F}), cloth_sheet(0.1F)}) {
        body.scene.boundary = {};
        const State state = predict(body, {}, 30);
        for (Vec3& position : body.state.position) position.y -= g * 0.3F * 0.3F / 2;
        BOOST_TEST(largest_difference(state.position, body.state.position) < 2e-5F);
    }
}

BOOST_AUTO_TEST_CASE(a_hanging_bar_stretches_by_its_weight) {
    constexpr float length = 0.4F, modulus = 2e5F;
    Case bar = elastic_box({0.04F, length, 0.04F});
    bar.scene.boundary = {};
    const Bounds before = bounds_of(bar.state.position);
    for (const Vec3& position : bar.state.position)
        bar.scene.prescribed.push_back(position.y > before.high.y - 0.01F ? 1 : 0);
    const float stretch = before.low.y - bounds_of(predict(bar, {modulus, 0.01F}, 100).position).low.y;
    BOOST_TEST(stretch == density * g * length * length / (2 * modulus), boost::test_tools::tolerance(0.04F));
}

BOOST_AUTO_TEST_CASE(a_body_sticks_or_slides_as_coulomb_says) {
    for (Case body : {elastic_box({0.12F, 0.04F, 0.08F}), cloth_sheet(0.1F)}) {
        for (const float degrees : {20.0F, 35.0F}) {
            const float angle = degrees * std::numbers::pi_v<float> / 180;
            body.scene.gravity = {g * std::sin(angle), -g * std::cos(angle), 0};
            const float gain = mean_of(predict(body, {}, 40).velocity).x - mean_of(predict(body, {}, 20).velocity).x;
            const float expected = g * std::max(std::sin(angle) - 0.5F * std::cos(angle), 0.0F);
            BOOST_TEST(std::abs(gain / 0.2F - expected) < 0.05F, degrees << " degrees: " << gain / 0.2F);
        }
    }
}

BOOST_AUTO_TEST_CASE(no_stiffness_or_damping_makes_it_unstable) {
    for (Case body : {elastic_box({0.08F, 0.06F, 0.1F}), cloth_sheet(0.1F)}) {
        Random random{3};
        for (Vec3& velocity : body.state.velocity) velocity = 0.3F * random.normal_vector();
        for (const Material parameters :
             {Material{1e12F, 1e-6F}, Material{1e12F, 1}, Material{1e5F, 1}, Material{1e7F, 1e-3F}}) {
            const State state = predict(body, parameters, 50);
            BOOST_TEST(largest_difference(state.velocity, body.state.velocity) < 3.0F,
                       fmt::format("{} Pa, {} s", parameters.youngs_modulus, parameters.damping));
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
