#include "support/meshes.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <numbers>

#include "core/parallel.hpp"
#include "simulator/model/model_file.hpp"
#include "simulator/step/learned_stepper.hpp"

using namespace mote;
using namespace mote::test;
using boost::test_tools::tolerance;

namespace {

constexpr float g = 9.81F;

Case without_walls(Case body) {
    body.scene.boundary = {};
    return body;
}

Case stirred(Case body, float speed) {
    Random random{3};
    for (Vec3& velocity : body.state.velocity) velocity += speed * random.normal_vector();
    return body;
}

std::vector<Case> each_kind() { return {elastic_box({0.08F, 0.06F, 0.1F}), cloth_sheet(0.2F), rope(12), rigid_cube()}; }

Vec3 mass_mean(const Scene& scene, const std::function<Vec3(size_t)>& value) {
    Vec3 sum;
    float mass = 0;
    for (size_t i = 0; i < scene.size(); ++i) {
        sum += scene.mass[i] * value(i);
        mass += scene.mass[i];
    }
    return sum / mass;
}

Vec3 center_of(const Scene& scene, const std::vector<Vec3>& values) {
    return mass_mean(scene, [&](size_t i) { return values[i]; });
}

Vec3 spin_of(const Scene& scene, const State& state) {
    const Vec3 center = center_of(scene, state.position);
    return mass_mean(scene, [&](size_t i) { return cross(state.position[i] - center, state.velocity[i]); });
}

float sag_of(const Case& body, Law law, size_t frames) {
    return bounds_of(body.state.position).low.y -
           bounds_of(rolled(mesh_model(body.scene, law), body, frames).position).low.y;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(meshes_suite)

BOOST_AUTO_TEST_CASE(a_hanging_bar_stretches_by_its_weight_at_any_stiffness) {
    constexpr float length = 0.4F;
    const Case bar =
        pinned(without_walls(elastic_box({0.04F, length, 0.04F})), [](Vec3 point) { return point.y > length - 0.01F; });
    for (const float stiffness : {200.0F, 5e3F, 5e4F}) {
        const float expected = g * length * length / (2 * stiffness);
        BOOST_TEST(sag_of(bar, {.stiffness = stiffness, .damping = 0.2F / std::sqrt(stiffness)}, 50) == expected,
                   tolerance(0.05F));
    }
}

/// A clamp of two particles holds the slope halfway between them, as for a beam that is half a link longer.
BOOST_AUTO_TEST_CASE(a_rope_and_a_strip_bend_as_a_beam_does) {
    constexpr float bending = 0.1F;
    const Case held = pinned(without_walls(rope(12)), [](Vec3 point) { return point.x < 0.03F; });
    const Case strip = pinned(without_walls(cloth_sheet(0.22F)), [](Vec3 point) { return point.x < -0.08F; });
    // The rope's last particle is as heavy as the others, which adds another half.
    for (const auto& [body, length, load] : {std::tuple(held, 0.21F, 1.13F), {strip, 0.21F, 1.0F}}) {
        const Law law{.stiffness = 1e3F, .poisson = 0, .bending = bending, .damping = 0.04F};
        BOOST_TEST(sag_of(body, law, 150) == load * g * std::pow(length, 4.0F) / (8 * bending), tolerance(0.1F));
    }
}

BOOST_AUTO_TEST_CASE(a_shell_that_is_curved_at_rest_keeps_its_curve_and_springs_back_to_it) {
    Case shell = without_walls(cloth_sheet(0.2F));
    shell.scene.gravity = {};
    const auto wrapped = [&](float radius) {
        std::vector<Vec3> points = cloth_sheet(0.2F).state.position;
        for (Vec3& p : points) p = {radius * std::sin(p.x / radius), radius * (1 - std::cos(p.x / radius)), p.z};
        return points;
    };
    shell.scene.topology.rest = wrapped(0.1F);
    const float height = bounds_of(shell.scene.topology.rest).size().y;
    for (const float radius : {0.1F, 0.3F}) {
        shell.state.position = wrapped(radius);
        const State end = rolled(mesh_model(shell.scene, {.bending = 3e-3F, .damping = 0.02F}), shell, 100);
        BOOST_TEST(bounds_of(end.position).size().y == height, tolerance(0.02F));
    }
}

BOOST_AUTO_TEST_CASE(a_body_sticks_or_slides_as_coulomb_says) {
    for (Case body : {elastic_box({0.12F, 0.04F, 0.08F}), cloth_sheet(0.1F)}) {
        for (const float degrees : {20.0F, 35.0F}) {
            const float angle = degrees * std::numbers::pi_v<float> / 180;
            body.scene.gravity = {g * std::sin(angle), -g * std::cos(angle), 0};
            const Model model = mesh_model(body.scene);
            const float gain =
                mean_of(rolled(model, body, 40).velocity).x - mean_of(rolled(model, body, 20).velocity).x;
            BOOST_TEST(std::abs(gain / 0.2F - g * std::max(std::sin(angle) - 0.5F * std::cos(angle), 0.0F)) < 0.05F);
        }
    }
}

BOOST_AUTO_TEST_CASE(no_stiffness_damping_or_length_of_frame_makes_it_unstable) {
    for (Case body : each_kind()) {
        body = stirred(without_walls(body), 0.3F);
        for (const auto& [law, dt] :
             {std::pair<Law, double>{{.stiffness = 1e12F, .bending = 1e6F, .damping = 1e-9F}, 0.01},
              {{.stiffness = 1e12F, .damping = 10}, 0.01},
              {{.damping = 10}, 0.01},
              {{}, 1}}) {
            const Model model = mesh_model(body.scene, law);
            body.scene.dt = dt;
            const State end = rolled(model, body, dt < 1 ? 6 : 1);
            const Vec3 mean = center_of(body.scene, end.velocity);
            const float energy =
                mass_mean(body.scene, [&](size_t i) { return Vec3{squared_norm(end.velocity[i] - mean)}; }).x;
            BOOST_TEST(energy < 3 * 0.3F * 0.3F * 1.5F, fmt::format("{} at {} s: {}", law.stiffness, dt, energy));
            body.scene.dt = 0.01;
        }
    }
}

BOOST_AUTO_TEST_CASE(whatever_the_network_a_free_body_keeps_its_parabola_and_its_spin) {
    for (Case body : each_kind()) {
        body = without_walls(body);
        const Vec3 center = center_of(body.scene, body.state.position);
        for (size_t i = 0; i < body.state.size(); ++i)
            body.state.velocity[i] = Vec3{1, 2, 0} + cross({1, 2, 3}, body.state.position[i] - center);
        const State end = rolled(mesh_model(body.scene, {}, 4), body, 30),
                    plain = rolled(mesh_model(body.scene), body, 30);
        BOOST_TEST(norm(center_of(body.scene, end.position) - center - Vec3{0.3F, 0.6F - g * 0.045F, 0}) < 2e-5F);
        BOOST_TEST(norm(spin_of(body.scene, end) - spin_of(body.scene, body.state)) <
                   0.02F * norm(spin_of(body.scene, body.state)));
        BOOST_TEST(largest_difference(end.position, plain.position) > 0);
    }
}

BOOST_AUTO_TEST_CASE(a_scaled_scene_gives_the_scaled_result_and_other_frames_the_same) {
    const Case block = placed(elastic_box({0.08F, 0.06F, 0.1F}), {0, 0.03F, 0}, {0.5F, 0, 0}, 0.2F);
    const Model model = mesh_model(block.scene, {}, 4);
    const State usual = rolled(model, block, 24);
    for (const float factor : {0.01F, 25.0F}) {
        Case scaled = block;
        scaled.scene.spacing *= factor;
        scaled.scene.dt *= std::sqrt(factor);
        for (auto* points : {&scaled.state.position, &scaled.scene.topology.rest, &scaled.scene.boundary.position}) {
            for (Vec3& point : *points) point = factor * point;
        }
        for (float& area : scaled.scene.boundary.area) area *= factor * factor;
        for (Vec3& velocity : scaled.state.velocity) velocity = std::sqrt(factor) * velocity;
        State end = rolled(model, scaled, 24);
        for (Vec3& point : end.position) point = point / factor;
        BOOST_TEST(largest_difference(end.position, usual.position) < 1e-3F);
    }
    const Model plain = mesh_model(block.scene);
    for (const size_t frames : {2, 96}) {
        Case other = block;
        other.scene.dt = 0.24 / static_cast<double>(frames);
        BOOST_TEST(largest_difference(rolled(plain, other, frames).position, rolled(plain, block, 24).position) <
                   3e-3F);
    }
}

/// A cube that spins as it lands flat, without bouncing, is stopped by friction at its corners.
BOOST_AUTO_TEST_CASE(a_ballast_lowers_the_inertia_of_a_rigid_body) {
    Case cube = placed(rigid_cube(), {0, -0.995F, 0});
    const Vec3 center = mean_of(cube.state.position);
    for (size_t i = 0; i < cube.state.size(); ++i)
        cube.state.velocity[i] = cross({0, 20, 0}, cube.state.position[i] - center);
    const auto lost = [&](float ballast) {
        const Model model = mesh_model(cube.scene, {.friction = 0.05F, .ballast = ballast});
        return spin_of(cube.scene, rolled(model, cube, 3)).y - spin_of(cube.scene, rolled(model, cube, 13)).y;
    };
    BOOST_TEST(lost(0) == 0.05F * g * 0.01414F * 0.1F, tolerance(0.05F));
    BOOST_TEST(lost(0.5F) == 2 * lost(0), tolerance(0.05F));
}

BOOST_AUTO_TEST_CASE(a_yield_strain_from_the_network_leaves_a_lasting_dent) {
    const Case block = placed(elastic_box({0.08F, 0.08F, 0.08F}), {}, {0, -2, 0});
    Model model = mesh_model(block.scene);
    const auto height = [&] { return bounds_of(rolled(model, block, 120).position).size().y; };
    BOOST_TEST(height() == 0.08F, tolerance(0.02F));
    std::vector<float>& bias = model.weights[model.table.head_out.bias.value_or(0)];
    bias[model.outputs[Output::yield].begin] = 0.3F;
    bias[model.outputs[Output::stiffness].begin] = -20;
    bias[model.outputs[Output::damping].begin] = -4;
    BOOST_TEST(height() < 0.075F);
}

BOOST_AUTO_TEST_CASE(threads_change_no_bit_and_a_saved_state_goes_on_alike) {
    const Case block = placed(elastic_box({0.26F, 0.24F, 0.24F}), {0, 0.01F, 0}, {0, -1, 0}, 0.1F);
    const Scratch folder;
    save_model(folder / "mesh.safetensors", mesh_model(block.scene, {}, 4));
    const Model model = load_model(folder / "mesh.safetensors");
    const State serial = rolled(model, block, 6);
    set_thread_count(3);
    Case halfway = block;
    halfway.state = rolled(model, block, 3);
    BOOST_TEST((rolled(model, halfway, 3).position == serial.position));
    set_thread_count(1);
    halfway.state.memory.clear();
    BOOST_TEST((rolled(model, halfway, 3).position != serial.position));
}

BOOST_AUTO_TEST_SUITE_END()
