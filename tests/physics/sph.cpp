#include "physics/solvers/sph.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "physics/solvers/shape.hpp"

using namespace mote;

namespace {

constexpr float g = 9.81F, spacing = 0.02F;

Solid box(int dimension, Vec3 low, Vec3 size) {
    if (dimension == 2) low.z = size.z = 0;
    return {.dimension = dimension, .center = low + 0.5F * size, .basis = {}, .half = 0.5F * size};
}

/// A block of water in the corner of a closed tank.
struct Tank {
    Tank(int dimension, Vec3 size, Vec3 water, float pitch = spacing, Vec3 corner = {})
        : walls(box(dimension, corner, size)) {
        Random random{1};
        state.position = box(dimension, corner, water).fill(spacing, 0, random);
        state.velocity.resize(state.size());
        scene.dimension = dimension;
        scene.dt = 0.01;
        scene.spacing = spacing;
        scene.gravity = {0, -g, 0};
        scene.mass.assign(state.size(), 1000 * std::pow(spacing, static_cast<float>(dimension)));
        scene.boundary = walls.sample_surface(pitch);
        for (Vec3& normal : scene.boundary.normal) normal = -normal;
    }

    void run(int frames, const Forcing& forcing = {}) {
        if (!solver) solver = make_sph(scene, fluid, settings);
        for (int frame = 0; frame < frames; ++frame) {
            solver->advance(forcing, state);
            for (const Vec3 p : state.position) least_gap = std::min(least_gap, -walls.nearest(p).distance);
            peak_speed = std::max(peak_speed, rms_speed());
        }
    }

    float rms_speed() const {
        float sum = 0;
        for (const Vec3 v : state.velocity) sum += squared_norm(v);
        return std::sqrt(sum / static_cast<float>(state.size()));
    }

    /// Twice the height of the centre of mass.
    float level() const {
        float sum = 0;
        for (const Vec3 p : state.position) sum += p.y - (walls.center.y - walls.half.y);
        return 2 * sum / static_cast<float>(state.size());
    }

    Solid walls;
    Scene scene;
    State state;
    Fluid fluid;
    SphSettings settings;
    std::unique_ptr<Stepper> solver;
    float least_gap = INFINITY, peak_speed = 0;
};

/// The worst error of the mean pressure in bands two layers thick, over rho g h at the floor. Single layers alternate.
float hydrostatic_error(const Tank& tank, float depth) {
    const std::vector<float> pressures = sph_pressures(*tank.solver);
    const auto bands = static_cast<size_t>(std::round(depth / (2 * spacing)));
    std::vector<float> error(bands), count(bands);
    for (size_t i = 0; i < pressures.size(); ++i) {
        const float y = tank.state.position[i].y;
        const size_t band = std::min(static_cast<size_t>(y / (2 * spacing)), bands - 1);
        error[band] += pressures[i] - 1000 * g * (depth - y);
        ++count[band];
    }
    float worst = 0;
    for (size_t band = 0; band < bands; ++band) worst = std::max(worst, std::abs(error[band]) / count[band]);
    return worst / (1000 * g * depth);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sph_suite)

BOOST_AUTO_TEST_CASE(a_pool_stays_still_under_hydrostatic_pressure) {
    for (const int dimension : {2, 3}) {
        for (const float pitch : {1.0F, 0.7F, 0.5F}) {
            Tank tank(dimension, {0.2F, 0.4F, 0.16F}, {0.2F, 0.24F, 0.16F}, pitch * spacing);
            tank.run(200);
            const float error = hydrostatic_error(tank, 0.24F);
            BOOST_TEST_MESSAGE(fmt::format("{}D, pitch {}: pressure off by {:.1f}%, peak {:.1f} mm/s, level {:.4f} m",
                                           dimension, pitch, 100 * error, 1000 * tank.peak_speed, tank.level()));
            BOOST_TEST(error < 0.03F);
            // A 2D lattice rearranges once under pressure.
            BOOST_TEST(tank.peak_speed < (dimension == 3 ? 0.005F : 0.02F));
            BOOST_TEST(std::abs(tank.level() / 0.24F - 1) < 0.003F);
        }
    }
}

BOOST_AUTO_TEST_CASE(channel_flow_is_a_parabola) {
    constexpr float width = 0.32F, length = 0.12F, pull = 0.1F, viscosity = 0.01F;
    for (const int dimension : {2, 3}) {
        Tank tank(dimension, {length, width, length}, {length, width, length});
        Boundary plates;
        for (size_t b = 0; b < tank.scene.boundary.size(); ++b) {
            if (tank.scene.boundary.normal[b].y == 0) continue;
            plates.position.push_back(tank.scene.boundary.position[b]);
            plates.normal.push_back(tank.scene.boundary.normal[b]);
            plates.area.push_back(tank.scene.boundary.area[b]);
        }
        tank.scene.boundary = plates;
        tank.scene.gravity = {pull, 0, 0};
        tank.fluid.viscosity = 1000 * viscosity;
        tank.settings.period = {length, 0, dimension == 3 ? length : 0};
        tank.run(700);
        float worst = 0;
        for (size_t i = 0; i < tank.state.size(); ++i) {
            const float y = tank.state.position[i].y;
            worst =
                std::max(worst, norm(tank.state.velocity[i] - Vec3{pull * y * (width - y) / (2 * viscosity), 0, 0}));
        }
        worst /= pull * width * width / (8 * viscosity);
        BOOST_TEST_MESSAGE(
            fmt::format("{}D: the worst particle is off by {:.1f}% of the peak", dimension, 100 * worst));
        BOOST_TEST(worst < 0.02F);
        BOOST_TEST(bounds_of(tank.state.position).high.x > 4 * length);
    }
}

/// Martin and Moyce (1952), for a column twice as high as it is wide.
BOOST_AUTO_TEST_CASE(a_dam_break_keeps_pace_with_the_experiment) {
    constexpr float a = 0.24F;
    constexpr std::array<std::array<float, 2>, 5> measured{
        {{1.22F, 1.47F}, {2.00F, 2.29F}, {2.55F, 3.00F}, {3.35F, 4.13F}, {4.03F, 4.94F}}};
    for (const int dimension : {2, 3}) {
        Tank tank(dimension, {7 * a, 3 * a, 0.16F}, {a, 2 * a, 0.16F});
        tank.scene.dt = 0.02 / std::sqrt(2 * g / a);
        int frame = 0;
        for (const auto [time, expected] : measured) {
            const auto until = static_cast<int>(std::lround(time / 0.02F));
            tank.run(until - frame);
            frame = until;
            const float front = (bounds_of(tank.state.position).high.x + spacing / 2) / a;
            BOOST_TEST_MESSAGE(fmt::format("{}D, T = {}: front at {:.2f}, {:+.1f}%", dimension, time, front,
                                           100 * (front / expected - 1)));
            BOOST_TEST(std::abs(front / expected - 1) < 0.2F);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_dam_break_comes_to_rest_at_its_level) {
    Tank tank(3, {0.4F, 0.6F, 0.16F}, {0.16F, 0.3F, 0.16F});
    tank.fluid.viscosity = 0.05F;
    tank.run(800);
    BOOST_TEST_MESSAGE(fmt::format("after 8 s: {:.1f} mm/s, level {:.4f} m, least gap {:.2f} spacings",
                                   1000 * tank.rms_speed(), tank.level(), tank.least_gap / spacing));
    BOOST_TEST(tank.rms_speed() < 0.005F);
    BOOST_TEST(std::abs(tank.level() / 0.12F - 1) < 0.02F);
    BOOST_TEST(tank.least_gap > 0.2F * spacing);
}

BOOST_AUTO_TEST_CASE(a_moving_wall_pushes_water_without_leaks) {
    constexpr float speed = 0.2F;
    for (const int dimension : {2, 3}) {
        Tank tank(dimension, {0.4F, 0.5F, 0.12F}, {0.4F, 0.1F, 0.12F});
        tank.scene.boundary_moves = true;
        tank.fluid.viscosity = 1;
        Forcing forcing;
        Boundary& boundary = forcing.boundary = tank.scene.boundary;
        boundary.velocity.resize(boundary.size());
        float least_gap = INFINITY;
        for (int frame = 1; frame <= 300; ++frame) {
            const float piston = speed * 0.01F * static_cast<float>(std::min(frame, 100));
            for (size_t b = 0; b < boundary.size(); ++b) {
                if (boundary.normal[b].x < 0.5F) continue;
                boundary.position[b].x = piston;
                boundary.velocity[b].x = frame <= 100 ? speed : 0;
            }
            tank.run(1, forcing);
            least_gap = std::min({least_gap, tank.least_gap, bounds_of(tank.state.position).low.x - piston});
        }
        BOOST_TEST_MESSAGE(fmt::format("{}D: level {:.4f} m, least gap {:.2f} spacings", dimension, tank.level(),
                                       least_gap / spacing));
        BOOST_TEST(least_gap > 0.2F * spacing);
        BOOST_TEST(std::abs(tank.level() / 0.2F - 1) < 0.03F);
    }
}

BOOST_AUTO_TEST_CASE(a_fast_drop_stays_in_the_tank) {
    Tank tank(3, {0.2F, 0.2F, 0.2F}, {0.08F, 0.08F, 0.08F});
    tank.state.velocity.assign(tank.state.size(), {12, 11, 10});
    tank.run(50);
    BOOST_TEST(tank.least_gap > 0.2F * spacing);
}

BOOST_AUTO_TEST_CASE(a_far_scene_flows_alike) {
    const Vec3 size{0.4F, 0.4F, 0.12F}, water{0.12F, 0.2F, 0.12F}, corner{100, 100, 100};
    Tank near(3, size, water), far(3, size, water, spacing, corner);
    near.run(10);
    far.run(10);
    float worst = 0;
    for (size_t i = 0; i < near.state.size(); ++i) {
        worst = std::max(worst, norm(far.state.position[i] - corner - near.state.position[i]));
    }
    BOOST_TEST_MESSAGE(fmt::format("100 m away, positions differ by {:.3f} mm", 1000 * worst));
    BOOST_TEST(worst < 0.01F * spacing);
}

BOOST_AUTO_TEST_CASE(the_thread_count_changes_no_bit) {
    const size_t before = thread_count();
    const auto run = [](size_t threads) {
        set_thread_count(threads);
        Tank tank(3, {0.4F, 0.4F, 0.16F}, {0.16F, 0.24F, 0.16F});
        tank.run(20);
        return tank.state;
    };
    const State one = run(1), two = run(2);
    set_thread_count(before);
    BOOST_TEST((one.position == two.position && one.velocity == two.velocity));
}

BOOST_AUTO_TEST_CASE(an_absurd_speed_is_reported) {
    for (const float speed : {1e9F, NAN}) {
        Tank tank(2, {0.2F, 0.2F, 0}, {0.1F, 0.1F, 0});
        tank.state.velocity[3].x = speed;
        BOOST_CHECK_EXCEPTION(tank.run(1), Error, [](const Error& error) { return error.fault() == Fault::diverged; });
    }
}

BOOST_AUTO_TEST_SUITE_END()
