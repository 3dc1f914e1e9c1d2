#include <boost/test/unit_test.hpp>
#include <numbers>
#include <numeric>

#include "physics/solvers/shape.hpp"
#include "support/scenes.hpp"

using namespace mote;
using namespace mote::test;

namespace {

std::string scene_with(const std::string& from = "", const std::string& to = "") {
    std::string text = R"(frames = 2
frame_dt = 0.01
spacing = 0.02
gravity = [0, 0, -9.81]
[material]
kind = "sand"
friction_angle = { min = 20, max = 45 }
[[body]]
shape = "sphere"
radius = 0.05
drop = 0.1
[[obstacle]]
shape = "plane"
normal = [0, 0, 1]
width = 0.4
)";
    return text.replace(text.find(from), from.size(), to);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(scene_file_suite)

BOOST_AUTO_TEST_CASE(samples_lie_on_the_surface_face_outwards_and_add_up_to_its_area) {
    constexpr double pi = std::numbers::pi;
    const Basis tilted = Basis{}.turned(normalized({1, 2, 3}), 0.7F);
    using Kind = Solid::Kind;
    for (const auto& [solid, area] : std::vector<std::pair<Solid, double>>{
             {{Kind::box, 3, {1, 2, 3}, tilted, {0.1F, 0.2F, 0.3F}}, 0.88},
             {{Kind::sphere, 3, {1, 2, 3}, tilted, {0.2F, 0.2F, 0.2F}}, 0.16 * pi},
             {{Kind::cylinder, 3, {1, 2, 3}, tilted, {0.1F, 0.25F, 0.1F}}, 0.12 * pi},
             {{Kind::torus, 3, {1, 2, 3}, tilted, {0.4F, 0.1F, 0.4F}}, 0.12 * pi * pi},
             {{Kind::plane, 3, {1, 2, 3}, tilted, {0.5F, 0, 0.5F}}, 1},
             {{Kind::box, 2, {1, 2, 0}, {}, {0.1F, 0.2F, 0}}, 1.2},
             {{Kind::sphere, 2, {1, 2, 0}, {}, {0.2F, 0.2F, 0}}, 0.4 * pi}}) {
        const Boundary samples = solid.sample_surface(0.03F);
        BOOST_TEST(std::abs(std::reduce(samples.area.begin(), samples.area.end()) / area - 1) < 1e-3);
        for (size_t i = 0; i < samples.size(); ++i) {
            const auto outside = solid.nearest(samples.position[i] + 0.01F * samples.normal[i]);
            BOOST_REQUIRE(std::abs(outside.distance - 0.01F) < 1e-5F &&
                          dot(outside.normal, samples.normal[i]) > 0.999F);
        }
    }
}

BOOST_AUTO_TEST_CASE(draws_cover_their_range_and_repeat_with_the_index) {
    Interval seen;
    for (size_t index = 0; index < 60; ++index) {
        const DrawnScene drawn = draw(scene_with(), index);
        const float angle = find_attribute(drawn.start.scene().attributes, "friction_angle")->values[0];
        BOOST_TEST(angle == static_cast<float>(drawn.numbers.at("material.friction_angle")));
        seen.include(angle);
    }
    BOOST_TEST((seen.low >= 20 && seen.low < 23 && seen.high > 42 && seen.high <= 45));
    BOOST_TEST((draw(scene_with(), 7).start.state().position == draw(scene_with(), 7).start.state().position));
}

BOOST_AUTO_TEST_CASE(a_drop_is_measured_along_gravity_from_where_the_body_would_rest) {
    BOOST_TEST(std::abs(bounds_of(draw(scene_with()).start.state().position).low.z - 0.11F) < 1e-4F);
}

BOOST_AUTO_TEST_CASE(mistakes_are_named_with_their_line_and_remedy) {
    for (const auto& [from, to, expected] : std::vector<std::array<std::string, 3>>{
             {"friction_angle", "frction_angle",
              "scene.toml:7: material.frction_angle: unknown setting\ndid you mean 'friction_angle'?"},
             {"radius = 0.05", "radius = \"5 cm\"",
              "scene.toml:10: body[0].radius: expected a number above 0, found the text"},
             {"radius = 0.05", "radius = nan", "expected a number above 0, found nan"},
             {"radius = 0.05", "radius = 500", "expected at most 20000000 particles"},
             {"radius = 0.05", "radius = 0.05\nheight = 1", "body[0].height: unknown setting"},
             {"\"sphere\"", "\"spere\"", "did you mean 'sphere'?"},
             {"{ min = 20, max = 45 }", "[20, 45]", "a range is written"},
             {"max = 45", "max = 10", "expected min <= max"},
             {"[0, 0, -9.81]", "[0, -9.81]", "expected a list of 3 numbers"},
             {"frames = 2", "frames = 2.5", "expected a whole number"},
             {"frame_dt = 0.01", "", "frame_dt: expected a number above 0, found no such key"},
             {"frame_dt = 0.01", "frame_dt = 0,01", "scene.toml:2:"},
             {"drop = 0.1", "", "a body overlaps an obstacle"}}) {
        const std::string text = scene_with(from, to), message = refusal([&] { draw(text); });
        BOOST_TEST(has(message, expected), message);
    }
}

BOOST_AUTO_TEST_SUITE_END()
