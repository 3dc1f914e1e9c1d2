#include <boost/test/unit_test.hpp>
#include <numeric>
#include <ranges>

#include "geometry/sampling.hpp"
#include "geometry/swept_walls.hpp"
#include "geometry/wall_resampling.hpp"
#include "physics/solvers/solid_settings.hpp"
#include "support/enclosures.hpp"

using namespace mote;
using namespace mote::test;

namespace {

constexpr float spacing = 0.02F, clearance = 0.006F;

Scene scene_with(const std::vector<Solid>& solids, float pitch = spacing) {
    Scene scene = sand_block(1, solids.front().dimension).scene;
    std::vector<Obstacle> obstacles;
    obstacles.reserve(solids.size());
    for (const Solid& solid : solids) obstacles.push_back({solid});
    std::vector<size_t> owners;
    scene.boundary = sample_obstacles(obstacles, pitch, owners);
    return scene;
}

/// Of any length up to `longest`, and more often short.
Vec3 random_step(Random& random, float longest, int dimension = 3) {
    return static_cast<float>(longest * std::pow(random.uniform(), 2)) * normalized(random.normal_vector(dimension));
}

Vec3 swept(const SweptWalls& walls, Vec3 from, Vec3 to) {
    Vec3 velocity;
    walls.sweep(from, to, velocity);
    return to;
}

std::vector<Solid> obstacles_in_a_tank() {
    const Basis tilted = Basis{}.turned({0, 1, 0}, 0.4F).turned({1, 0, 0}, 0.5F);
    return {{Solid::Kind::box, 3, {0.013F, -0.17F, 0}, tilted, {0.08F, 0.1F, 0.06F}},
            {Solid::Kind::sphere, 3, {0, -0.16F, 0.007F}, {}, {0.07F, 0.07F, 0.07F}},
            {Solid::Kind::cylinder, 3, {0.03F, -0.15F, 0}, tilted, {0.05F, 0.12F, 0.05F}},
            {Solid::Kind::torus, 3, {0, -0.1F, 0}, tilted, {0.13F, 0.04F, 0.13F}}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(walls_suite)

BOOST_AUTO_TEST_CASE(a_corner_stops_a_particle_along_both_walls_and_lets_it_slide) {
    const SweptWalls walls(scene_with({make_plane({}, {0, 1, 0}, 2, 3), make_plane({}, {1, 0, 0}, 2, 3)}), clearance);
    Vec3 position{-0.3F, -0.2F, 0.3F}, velocity{-1, -2, 3};
    BOOST_TEST(walls.sweep({0.05F, 0.1F, 0}, position, velocity).has_value());
    BOOST_TEST(norm(position - Vec3{clearance, clearance, 0.3F}) < 1e-6F);
    BOOST_TEST(norm(velocity - Vec3{0, 0, 3}) < 1e-6F);
}

BOOST_AUTO_TEST_CASE(random_walks_stay_in_a_tank_and_out_of_what_stands_in_it) {
    for (const Solid& solid : obstacles_in_a_tank()) {
        for (const float pitch : {0.5F * spacing, spacing, 1.3F * spacing}) {
            std::vector<Solid> solids = tank_planes(0.2F, 3);
            solids.push_back(solid);
            const SweptWalls walls(scene_with(solids, pitch), clearance);
            Random random{1};
            Vec3 position{0.15F, 0.15F, 0.15F};
            float least = INFINITY;
            for (int step = 0; step < 20'000; ++step) {
                const Vec3 pull = 0.2F * (solid.center - position);
                position = swept(walls, position, position + pull + random_step(random, 20 * spacing));
                least = std::min({least, solid.nearest(position).distance, tank_gap(position, 0.2F, 3)});
            }
            BOOST_TEST(least > 0, "kind " << static_cast<int>(solid.kind) << ", pitch " << pitch << ": " << least);
            BOOST_TEST(least < 1.01F * clearance);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_path_that_keeps_clear_of_a_solid_is_left_alone) {
    for (const Solid& solid : obstacles_in_a_tank()) {
        const SweptWalls walls(scene_with({solid}), clearance);
        Random random{2};
        size_t near = 0, disturbed = 0, behind = 0;
        for (int trial = 0; trial < 100'000; ++trial) {
            const Vec3 from = solid.center + 0.08F * random.normal_vector(),
                       to = from + random_step(random, 2 * spacing);
            float gap = INFINITY;
            for (int k = 0; k <= 8; ++k)
                gap = std::min(gap, solid.nearest(from + (static_cast<float>(k) / 8) * (to - from)).distance);
            if (gap < 2 * clearance || gap > 2 * spacing) continue;  // edges are mitred, and so stand out a little
            ++near;
            disturbed += swept(walls, from, to) != to ? 1 : 0;
            behind += walls.is_behind(from, 3 * spacing) ? 1 : 0;
        }
        BOOST_TEST(near > 5000U);
        BOOST_TEST(disturbed == 0U);
        BOOST_TEST(behind == 0U);
    }
}

BOOST_AUTO_TEST_CASE(a_thin_shelf_stops_particles_from_both_sides_and_ends_at_its_edge) {
    const Basis tilted = Basis{}.turned({0, 0, 1}, 0.3F);
    const Solid layer{Solid::Kind::plane, 3, {}, tilted, {0.2F, 0, 0.2F}},
        plate{Solid::Kind::box, 3, {}, tilted, {0.2F, 5e-4F, 0.2F}};
    for (const Solid& shelf : {layer, plate}) {
        for (const float own_clearance : {0.0F, clearance}) {
            const SweptWalls walls(scene_with({shelf}), own_clearance);
            Random random{3};
            for (int trial = 0; trial < 4000; ++trial) {
                const float side = trial % 2 == 0 ? 1 : -1;
                const auto place = [&](double reach) { return static_cast<float>(random.uniform(-reach, reach)); };
                const Vec3 from{place(0.19), side * (0.01F + std::abs(place(0.2))), place(0.19)};
                const Vec3 to{place(0.19), -side * std::abs(place(0.2)), place(0.19)};
                const Vec3 reached = tilted.to_local(swept(walls, tilted.to_world(from), tilted.to_world(to)));
                BOOST_REQUIRE(side * reached.y > shelf.half.y);
                BOOST_REQUIRE(side * reached.y < 0.5F * spacing);
                BOOST_REQUIRE(std::abs(reached.x - to.x) < 1e-5F);
                BOOST_REQUIRE(walls.is_behind(tilted.to_world(reached), 3 * spacing) ==
                              (side < 0 && shelf.kind == Solid::Kind::plane));

                const Vec3 beside = tilted.to_world({0.2F + 0.4F * spacing, 0, from.z}),
                           drop = 0.1F * side * tilted.axis[1];
                BOOST_REQUIRE(swept(walls, beside + drop, beside - drop) == beside - drop);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(scattered_samples_leave_no_hole) {
    Scene scene = scene_with({make_plane({}, {0, 1, 0}, 1, 3)});
    Random random{4};
    const auto anywhere = [&](double reach, float y) {
        return Vec3{static_cast<float>(random.uniform(-reach, reach)), y,
                    static_cast<float>(random.uniform(-reach, reach))};
    };
    for (Vec3& position : scene.boundary.position) position = anywhere(0.5, 0);
    scene.boundary.area = estimate_areas(scene.boundary, 3, spacing);
    const SweptWalls walls(scene, clearance);
    size_t through = 0;
    for (int trial = 0; trial < 20'000; ++trial) {
        const Vec3 from = anywhere(0.4, 0.1F);
        through += swept(walls, from, from - Vec3{0, 0.3F, 0}).y < 0 ? 1 : 0;
    }
    BOOST_TEST(through == 0U);
}

BOOST_AUTO_TEST_CASE(a_periodic_floor_has_no_edge) {
    const Scene scene = boxed(sand_block(2), 0.1F, 1).scene;
    const SweptWalls walls(scene, clearance);
    Random random{0};
    for (int trial = 0; trial < 200; ++trial) {
        const Vec3 from{random.normal(), 0.05F, random.normal()}, to{from.x + 0.3F * random.normal(), -0.2F, from.z};
        BOOST_REQUIRE(norm(swept(walls, from, to) - Vec3{to.x, clearance, to.z}) < 1e-6F);
    }
    for (const float area : estimate_areas(scene.boundary, 3, 1, scene.box.period()))
        BOOST_TEST(std::abs(area / 4e-4F - 1) < 0.02F);
}

BOOST_AUTO_TEST_CASE(a_fast_piston_carries_a_particle_at_rest_and_presses_it_through_nothing) {
    const Scene scene = scene_with({make_plane({}, {0, 1, 0}, 0.4F, 3), make_plane({0, 0.4F, 0}, {0, -1, 0}, 0.4F, 3)});
    for (const float left : {0.1F, 0.004F}) {  // the second is less than two clearances
        Boundary pressed = scene.boundary;
        pressed.velocity.resize(pressed.size());
        for (size_t k = 0; k < pressed.size(); ++k) {
            if (pressed.normal[k].y > 0) continue;
            pressed.position[k].y = left;
            pressed.velocity[k].y = (left - 0.4F) / 0.01F;
        }
        SweptWalls walls(scene, clearance);
        walls.move(pressed, 0.01F);
        Vec3 position{0.01F, 0.3F, 0}, velocity;
        const auto stop = walls.sweep(position, position, velocity).value_or(SweptWalls::Stop{});
        BOOST_TEST(std::abs(position.y - std::max(left - clearance, left / 2)) < 1e-5F);
        if (left > 2 * clearance) BOOST_TEST(std::abs(stop.work / (30 * 30) - 1) < 1e-4F);
    }
}

BOOST_AUTO_TEST_CASE(the_gradient_in_a_wedge_counts_every_wall) {
    const std::vector<Solid> planes{make_plane({}, {0, 1, 0}, 2, 3), make_plane({}, normalized({0.6F, -1, 0}), 2, 3),
                                    make_plane({}, normalized({0.3F, 0.1F, 1}), 2, 3)};
    const Scene scene = scene_with(planes);
    const SweptWalls walls(scene, clearance);
    const Vec3 from{0.3F, 0.08F, 0.2F}, weights{0.3F, -0.7F, 0.5F};
    for (const Vec3 to : {Vec3{-0.2F, -0.05F, 0.3F}, Vec3{-0.2F, 0.1F, -0.2F}}) {  // into the crease, and the corner
        std::vector<WallPush> pushes;
        Vec3 position = to, velocity, by_end = weights;
        walls.sweep(from, position, velocity, &pushes);
        std::array<Vec3, 3> by_plane{};
        const auto plane_of = [&](size_t sample) {
            return static_cast<size_t>(std::ranges::find_if(planes,
                                                            [&](const Solid& plane) {
                                                                return dot(plane.basis.axis[1],
                                                                           scene.boundary.normal[sample]) > 0.99F;
                                                            }) -
                                       planes.begin());
        };
        for (const WallPush& push : pushes | std::views::reverse)
            by_plane[plane_of(push.sample)] += push.backward(by_end);
        for (const Vec3 axis : Basis{}.axis) {
            const float h = 1e-3F, before = dot(weights, position);
            BOOST_TEST(std::abs((dot(weights, swept(walls, from, to + h * axis)) - before) / h - dot(by_end, axis)) <
                       2e-3F);
            for (size_t plane = 0; plane < 3; ++plane) {
                Scene moved = scene;
                for (size_t k = 0; k < moved.boundary.size(); ++k)
                    moved.boundary.position[k] += (plane_of(k) == plane ? h : 0) * axis;
                const float measured = (dot(weights, swept({moved, clearance}, from, to)) - before) / h;
                BOOST_TEST(std::abs(measured - dot(by_plane[plane], axis)) < 2e-3F);
            }
        }
        BOOST_TEST(std::min(norm(by_plane[0]), norm(by_plane[1])) > 0.05F);
    }
}

BOOST_AUTO_TEST_CASE(a_coarse_or_dense_tank_is_resampled_to_the_usual_one) {
    for (const int dimension : {2, 3}) {
        const Boundary usual = scene_with(tank_planes(0.18F, dimension)).boundary;
        BOOST_TEST(WallResampling(scene_with(tank_planes(0.18F, dimension))).changes_nothing());
        for (const float pitch : {3 * spacing, 4.5F * spacing, spacing / 2}) {
            const Scene scene = scene_with(tank_planes(0.18F, dimension), pitch);
            Boundary resampled;
            WallResampling(scene).apply(scene.boundary, 1, resampled);
            BOOST_TEST_REQUIRE(resampled.size() == usual.size(),
                               dimension << "D, pitch " << pitch << ": " << resampled.size());
            for (size_t k = 0; k < usual.size(); ++k) {
                const auto is_same = [&](Vec3 position) { return norm(position - usual.position[k]) < 1e-5F; };
                BOOST_REQUIRE(std::ranges::any_of(resampled.position, is_same));
                BOOST_REQUIRE(std::abs(resampled.area[k] / usual.area[0] - 1) < 1e-4F);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(resampled_curves_keep_their_area_and_turn_with_their_wall) {
    const Solid ball{Solid::Kind::sphere, 3, {}, {}, {0.3F, 0.3F, 0.3F}};
    for (const float pitch : {3 * spacing, spacing / 3}) {
        const Scene scene = scene_with({ball}, pitch);
        const WallResampling resampling(scene);
        const Motion spin{{}, {1, 2, 0.5F}, {}, {}};
        Boundary still, turned;
        resampling.apply(scene.boundary, 1, still);
        resampling.apply(moved_walls(scene, spin, 9).boundary, 0.01F, turned);
        BOOST_TEST(std::abs(std::reduce(still.area.begin(), still.area.end()) / (4 * std::numbers::pi * 0.09) - 1) <
                   0.03);
        BOOST_TEST(std::abs(static_cast<double>(still.size()) / 2800 - 1) < 0.6);
        for (size_t k = 0; k < still.size(); ++k) {
            BOOST_REQUIRE(std::abs(norm(still.position[k]) - 0.3F) < 0.25F * spacing);
            BOOST_REQUIRE(norm(turned.position[k] - spin.carry(still.position[k], 0.1)) < 1e-5F);
            BOOST_REQUIRE(norm(turned.velocity[k] - spin.velocity_at(spin.carry(still.position[k], 0.095), 0.095)) <
                          1e-3F);
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
