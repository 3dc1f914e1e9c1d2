#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "physics/bodies.hpp"

using namespace mote;
using namespace mote::test::bodies;

namespace {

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

BOOST_AUTO_TEST_SUITE(vbd_contact_suite)

BOOST_AUTO_TEST_CASE(bodies_stick_or_slide_as_coulomb_says) {
    for (const bool cloth : {false, true}) {
        const float creep = slide(cloth, 24)[2];
        const std::array<float, 3> spells = slide(cloth, 35);
        const float expected = g * (std::sin(35 * pi / 180) - 0.5F * std::cos(35 * pi / 180));
        const float ratio = (spells[2] - spells[1]) / 0.04F / expected;
        BOOST_TEST_MESSAGE(
            fmt::format("creep at 24 degrees {:.2g} m; acceleration at 35 {:.4f} of theory", creep, ratio));
        BOOST_TEST(std::abs(creep) < 1e-5F);
        BOOST_TEST(std::abs(ratio - 1) < 0.002F);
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

BOOST_AUTO_TEST_SUITE_END()
