#include <algorithm>
#include <numeric>
#include <set>

#include "geometry/curve.hpp"
#include "geometry/periodic_search.hpp"
#include "geometry/rigid_topology.hpp"
#include "geometry/sampling.hpp"
#include "physics/solvers/solid_settings.hpp"
#include "support/scenes.hpp"
#include "support/targets.hpp"

using namespace mote;
using namespace mote::test;

namespace {

void check_against_brute_force(const std::vector<Vec3>& points, float radius, Random& random) {
    CellList cells;
    cells.build(points, radius, 1 + static_cast<int>(random.below(4)));
    std::vector<uint32_t> buffer;
    for (const Vec3& point : points) {
        const Vec3 center = random.chance(0.5) ? point : point + radius * random.normal_vector();
        std::vector<int> times_found(points.size());
        for (const uint32_t j : cells.find(center, buffer)) ++times_found[j];
        for (size_t j = 0; j < points.size(); ++j) {
            const float distance = norm(points[j] - center) / radius;
            if (std::abs(distance - 1) > 1e-5F && times_found[j] != (distance < 1 ? 1 : 0)) {
                BOOST_FAIL("at distance " << distance);
            }
        }
    }
}

/// How many of a point's images are closer than the radius, and the sum of their offsets.
std::pair<int, Vec3> images_within(Vec3 offset, Vec3 period, float radius) {
    std::pair<int, Vec3> found;
    const auto boxes = [](float length) {
        return length > 0 ? std::vector<float>{-7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7}
                          : std::vector<float>{0};
    };
    for (const float x : boxes(period.x)) {
        for (const float y : boxes(period.y)) {
            for (const float z : boxes(period.z)) {
                const Vec3 image = offset + Vec3{x * period.x, y * period.y, z * period.z};
                if (norm(image) < radius) found = {found.first + 1, found.second + image};
            }
        }
    }
    return found;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(search_suite)

BOOST_AUTO_TEST_CASE(neighbour_search_equals_brute_force) {
    on_every_target([] {
        for (uint64_t seed = 0; seed < 24; ++seed) {
            Random random{seed};
            std::vector<Vec3> points(1 + random.below(400));
            const auto spread =
                static_cast<float>(std::pow(10, random.uniform(-1.5, 0.7)));  // the widest ones wrap the grid
            for (Vec3& point : points) point = spread * random.normal_vector(seed % 3 == 0 ? 2 : 3);
            if (seed % 4 == 1) points.insert(points.end(), {{1000, -1000, 1000}, {1000.05F, -1000, 1000}});
            if (seed % 4 == 2) points.insert(points.end(), 20, Vec3{points[0]});
            check_against_brute_force(points, 0.2F, random);
        }
    });
}

BOOST_AUTO_TEST_CASE(periodic_search_finds_every_image_in_reach) {
    size_t repeated = 0;
    for (uint64_t seed = 1; seed < 16; ++seed) {
        Random random{seed};
        const auto length = [&](uint64_t bit) {
            return (seed & bit) != 0 ? static_cast<float>(random.uniform(1, 2)) : 0;
        };
        const Vec3 period{length(1), length(2), length(4)};
        const float radius = seed < 8 ? 0.45F : 2.3F;
        std::vector<Vec3> points(25);
        for (Vec3& point : points) point = 0.7F * random.normal_vector();
        PeriodicSearch search;
        search.build(points, radius, period);
        std::vector<uint32_t> buffer;
        for (size_t i = 0; i < 8; ++i) {
            std::vector<std::pair<int, Vec3>> found(points.size());
            search.each_image(points[i], buffer, [&](const PeriodicSearch::Image& image) {
                for (const uint32_t j : image.points) {
                    found[j] = {found[j].first + 1, found[j].second + image.offset(j)};
                    BOOST_REQUIRE(image.is_self(j, i) == (norm(image.offset(j)) < 1e-5F));
                }
            });
            const auto once = search.find(points[i], buffer);
            for (size_t j = 0; j < points.size(); ++j) {
                const auto [count, sum] = images_within(points[j] - points[i], period, radius);
                BOOST_REQUIRE(found[j].first == count);
                BOOST_REQUIRE(norm(found[j].second - sum) < 1e-4F);
                BOOST_REQUIRE(std::ranges::count(once, j) == std::min(count, 1));
                repeated += count > 1 ? 1 : 0;
            }
        }
    }
    BOOST_TEST(repeated > 100U);
}

BOOST_AUTO_TEST_CASE(the_curve_steps_from_each_grid_point_to_a_neighbour_wherever_the_grid_is) {
    Random random{0};
    std::vector<Vec3> points = Solid{Solid::Kind::box, 3, {}, {}, {4, 4, 4}}.fill(1, 0, random);
    CurveOrder curve, moved;
    curve.sort(points, 1);
    for (size_t k = 1; k < points.size(); ++k) {
        BOOST_REQUIRE(norm(points[curve.order()[k]] - points[curve.order()[k - 1]]) == 1);
    }
    for (Vec3& point : points) point += {-37.3F, 12.9F, 1000.1F};
    moved.sort(points, 1);
    BOOST_TEST(std::ranges::equal(curve.order(), moved.order()));
}

BOOST_AUTO_TEST_CASE(spacing_and_area_are_estimated_from_points_alone) {
    Random random{0};
    BOOST_TEST(estimate_spacing(Solid{Solid::Kind::box, 3, {}, {}, {1, 1, 1}}.fill(0.25F, 0, random), 3) == 0.25F);
    BOOST_TEST(estimate_spacing(std::vector<Vec3>(5), 3) == 0);
    for (const int dimension : {2, 3}) {
        const Boundary ball = Solid{Solid::Kind::sphere, dimension, {}, {}, {1, 1, 1}}.sample_surface(0.07F);
        const std::vector<float> areas = estimate_areas(ball, dimension, 1);
        const double exact = 2 * (dimension - 1) * std::numbers::pi;
        BOOST_TEST(std::abs(std::reduce(areas.begin(), areas.end()) / exact - 1) < 0.02);
    }
}

BOOST_AUTO_TEST_CASE(a_rigid_body_joins_the_26_nearest_however_uneven_its_density) {
    Random random{7};
    for (const size_t count : {1U, 8U, 400U}) {
        std::vector<Vec3> shape;
        for (size_t i = 0; i < count; ++i) {
            const auto draw = [&] { return static_cast<float>(random.uniform(0, i % 4 == 0 ? 0.01 : 1)); };
            shape.push_back(i == 50 ? Vec3{90, 0, 0} : (i == 60 ? shape[1] : Vec3{draw(), draw(), draw()}));
        }
        std::set<Edge> expected;
        for (uint32_t i = 0; i < count; ++i) {
            std::set<std::pair<float, uint32_t>> others;
            for (uint32_t j = 0; j < count; ++j) {
                if (shape[j] != shape[i]) others.emplace(squared_norm(shape[j] - shape[i]), j);
                if (others.size() > 26) others.erase(std::prev(others.end()));
            }
            for (const auto& [squared, j] : others) expected.insert({std::min(i, j), std::max(i, j)});
        }
        BOOST_TEST(std::ranges::equal(rigid_topology(shape).edges, expected), count);
    }
}

BOOST_AUTO_TEST_SUITE_END()
