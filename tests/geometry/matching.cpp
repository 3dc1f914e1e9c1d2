#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "geometry/kabsch.hpp"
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
    const Surface surface(body.scene, body.state.position, cloud);
    BOOST_TEST(!surface.sees_inside());
    for (Vec3& point : cloud) point += 0.004F * random.normal_vector();
    cloud.push_back(box.high + Vec3{0.3F, 0.4F, 0});
    for (const Gaps::Point& point : surface.match(body.state.position, cloud).points)
        BOOST_TEST(std::abs(point.gap - box_distance(box, point.position)) < 1e-4F);
}

BOOST_AUTO_TEST_CASE(the_linear_form_of_a_gap_matches_finite_differences) {
    const Case body = test::elastic_box({0.1F, 0.08F, 0.06F});
    Random random{2};
    std::vector<Vec3> cloud = on_box(bounds_of(body.state.position), 200, random), moved = body.state.position;
    for (Vec3& point : cloud) point += 0.002F * random.normal_vector();
    for (Vec3& point : moved) point += 2e-5F * random.normal_vector();
    const Surface surface(body.scene, body.state.position, cloud);
    const Gaps before = surface.match(body.state.position, cloud), after = surface.match(moved, cloud);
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

BOOST_AUTO_TEST_CASE(the_kabsch_fit_finds_a_rotation_and_never_a_reflection) {
    const std::vector<Vec3> shape{{3, 0, 0}, {-3, 0, 0}, {0, 2, 0}, {0, -2, 0}, {0, 0, 1}, {0, 0, -1}};
    std::vector<Vec3> moved, mirrored;
    for (const auto [x, y, z] : shape) {
        moved.push_back({5 - y, x, z - 7});  // a quarter turn about z, and a shift
        mirrored.push_back({-x, y, z});
    }
    const CentredPoints from(shape);
    const Eigen::Matrix3d quarter_turn{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}};
    BOOST_TEST((from.rotation_to(CentredPoints(moved)) - quarter_turn).norm() < 1e-12);
    BOOST_TEST(from.rmsd_to(CentredPoints(moved)) < 1e-12);
    // The best rotation leaves the shortest axis reversed: two of the six points are off by 2.
    BOOST_TEST(std::abs(from.rmsd_to(CentredPoints(mirrored)) - std::sqrt(8.0 / 6)) < 1e-12);
}

BOOST_AUTO_TEST_CASE(points_on_a_line_carry_others_without_a_twist) {
    const std::vector<Vec3> from{{0, 0, 0}, {1, 0, 0}}, to{{0, 0, 0}, {0, 1, 0}};
    BOOST_TEST(norm(carried({0, 0, 1}, from, to) - Vec3{0, 0, 1}) < 1e-3F);
    BOOST_TEST(norm(carried({1, 2, 3}, std::span(from).last(1), std::span(to).last(1)) - Vec3{0, 3, 3}) < 1e-6F);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace mote
