#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "geometry/point_clouds/resampling.hpp"
#include "geometry/point_clouds/rigid.hpp"
#include "support/scenes.hpp"

namespace mote {
namespace {

using test::Case;

/// The signed distance to a box.
float box_distance(const Bounds& box, Vec3 point) {
    Vec3 beyond;
    float deepest = -INFINITY;
    for (size_t axis = 0; axis < 3; ++axis) {
        const float out = std::abs(point[axis] - box.center()[axis]) - box.size()[axis] / 2;
        beyond[axis] = std::max(out, 0.0F);
        deepest = std::max(deepest, out);
    }
    return deepest > 0 ? norm(beyond) : deepest;
}

std::vector<Vec3> on_box(const Bounds& box, size_t count, Random& random) {
    std::vector<Vec3> points(count);
    for (Vec3& point : points) {
        for (size_t axis = 0; axis < 3; ++axis)
            point[axis] = static_cast<float>(random.uniform(box.low[axis], box.high[axis]));
        const size_t side = random.below(3);
        point[side] = random.chance(0.5) ? box.low[side] : box.high[side];
    }
    return points;
}

BOOST_AUTO_TEST_SUITE(matching_suite)

BOOST_AUTO_TEST_CASE(gaps_are_the_signed_distances_to_a_box) {
    const Case body = test::elastic_box({0.1F, 0.08F, 0.06F});
    const Bounds box = bounds_of(body.state.position);
    Random random{1};
    std::vector<Vec3> cloud = on_box(box, 300, random);
    const Surface skin(body.scene, body.state.position, cloud);
    BOOST_TEST(!skin.sees_inside());
    for (Vec3& point : cloud) point += 0.004F * random.normal_vector();
    cloud.push_back(box.high + Vec3{0.3F, 0.4F, 0});
    for (const Gaps::Point& point : skin.match(body.state.position, cloud).points)
        BOOST_TEST(std::abs(point.gap - box_distance(box, point.position)) < 1e-4F);
}

BOOST_AUTO_TEST_CASE(the_linear_form_of_a_gap_matches_finite_differences) {
    const Case body = test::elastic_box({0.1F, 0.08F, 0.06F});
    Random random{2};
    std::vector<Vec3> cloud = on_box(bounds_of(body.state.position), 200, random), moved = body.state.position;
    for (Vec3& point : cloud) point += 0.002F * random.normal_vector();
    for (Vec3& point : moved) point += 2e-5F * random.normal_vector();
    const Surface skin(body.scene, body.state.position, cloud);
    const Gaps before = skin.match(body.state.position, cloud), after = skin.match(moved, cloud);
    size_t wrong = 0;
    for (size_t k = 0; k < cloud.size(); ++k) {
        float expected = before.points[k].gap;
        for (const auto [i, weight] : before.shares_of(before.points[k]))
            expected -= weight * dot(before.points[k].normal, moved[i] - body.state.position[i]);
        wrong += std::abs(after.points[k].gap - expected) > 2e-6F ? 1U : 0U;
    }
    BOOST_TEST(wrong <= 2U);  // a point may change its face
}

BOOST_AUTO_TEST_CASE(a_throw_is_found_from_clouds_that_show_half_of_the_body) {
    Case body = test::elastic_box({0.12F, 0.08F, 0.06F});
    body.scene.boundary = {};
    const Bounds box = bounds_of(body.state.position);
    const RigidMove rate{box.center(), {0.6F, 0.2F, -0.4F}, {1, -2, 1.5F}};
    Random random{3};
    std::vector<std::vector<Vec3>> clouds;
    for (int frame = 0; frame < 8; ++frame) {
        const auto time = static_cast<float>(frame * body.scene.dt);
        std::vector<Vec3>& cloud = clouds.emplace_back(on_box(box, 600, random));
        std::erase_if(cloud, [&](Vec3 point) { return frame > 0 && dot(point - box.center(), {1, 1, 1}) < 0; });
        rate.apply(cloud, time);
        for (Vec3& point : cloud) point += 0.5F * time * time * body.scene.gravity + 0.001F * random.normal_vector();
    }
    std::vector<Vec3> expected(body.state.size());
    std::ranges::transform(body.state.position, expected.begin(), [&](Vec3 point) { return rate.rate_at(point); });
    BOOST_TEST(test::largest_difference(estimate_velocity(body.scene, body.state.position, clouds), expected) < 0.03F);
}

BOOST_AUTO_TEST_CASE(a_gripper_holds_the_face_that_it_touches_and_turns_it) {
    const Case body = test::elastic_box({0.1F, 0.08F, 0.06F});
    const Bounds box = bounds_of(body.state.position);
    Random random{4};
    std::vector<Vec3> pad = on_box(box, 200, random), face;
    for (Vec3& point : pad) point.x = box.high.x;
    const Gripper gripper(body.state.position, pad, body.scene.spacing);
    std::ranges::copy_if(body.state.position, std::back_inserter(face),
                         [&](Vec3 point) { return point.x > box.high.x - 1e-4F; });
    const RigidMove twist{{}, {0.1F, 0, 0.2F}, {1, 0.5F, 0}};
    twist.apply(pad);
    twist.apply(face);
    BOOST_REQUIRE(gripper.carry(pad).size() == face.size());
    BOOST_TEST(test::largest_difference(gripper.carry(pad), face) < 1e-4F);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace mote
