#include <boost/test/unit_test.hpp>
#include <numeric>
#include <utility>

#include "physics/solvers/solid_settings.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "support/enclosures.hpp"
#include "training/autodiff/torch_backend.hpp"

using namespace mote;
using namespace mote::test;

// What holds whatever the weights: in both engines, with pair impulses, with the direct outputs of stored models, and
// on pooled tokens.
namespace {

/// One way to run a scene.
struct Setting {
    bool torch, pairs;
    int dimension;
    bool periodic;
    size_t stride;
    uint64_t seed;
    bool pooled = false;

    /// Just above a floor, which fills the box if there is one.
    Case block(size_t side) const {
        Case made = sand_block(dimension == 2 ? 2 * side : side, dimension);
        Random random{seed};
        for (float& mass : made.scene.mass) mass *= static_cast<float>(random.uniform(0.5, 2));
        return periodic ? boxed(made, 0.4F, seed) : made;
    }

    Model model(const Scene& scene) const {
        Model made = random_model(pooled ? pooled_spec(stride) : ModelSpec{.stride = stride, .pair_impulses = pairs},
                                  scene, seed);
        made.scales.release = 0.5F;
        for (size_t k = 0; pooled && k < made.weights[made.table.unpool.out.weight].size(); ++k)
            made.weights[made.table.unpool.out.weight][k] *= 0.1F;  // its gains multiply, and so amplify rounding
        if (pooled && norm(scene.gravity) > 0) made.spec.step *= std::sqrt(norm(scene.gravity) / 9.81);
        return made;
    }

    std::unique_ptr<Stepper> stepper(const Model& model, const Scene& scene) const {
        return torch ? make_torch_stepper(model, scene, {}) : make_learned_stepper(model, scene);
    }

    Vec3 flat(Vec3 v) const { return {v.x, v.y, dimension == 3 ? v.z : 0}; }
};

template <class Body>
void in_every_setting(const Body& body) {
    uint64_t seed = 0;
    for (const bool torch : {false, true}) {
        for (const bool pairs : {true, false}) {
            for (const int dimension : {3, 2}) {
                for (const bool periodic : {false, true}) {
                    for (const size_t stride : {1, 3}) {
                        BOOST_TEST_CONTEXT("torch " << torch << ", pairs " << pairs << ", " << dimension
                                                    << "D, periodic " << periodic << ", stride " << stride) {
                            body(Setting{torch, pairs, dimension, periodic, stride, ++seed});
                        }
                    }
                }
            }
        }
    }
    for (const int dimension : {3, 2}) {
        for (const bool periodic : {false, true}) {
            for (const size_t stride : {1, 3}) {
                BOOST_TEST_CONTEXT("pooled, " << dimension << "D, periodic " << periodic << ", stride " << stride) {
                    body(Setting{false, true, dimension, periodic, stride, ++seed, true});
                }
            }
        }
    }
}

using ForcingOf = std::function<Forcing(size_t)>;

State after(Stepper& stepper, State state, size_t frames, const ForcingOf& forcing_of = {}) {
    for (size_t frame = 0; frame < frames; ++frame) stepper.advance(forcing_of ? forcing_of(frame) : Forcing{}, state);
    return state;
}

double total_mass(const Scene& scene) { return std::accumulate(scene.mass.begin(), scene.mass.end(), 0.0); }

/// By mass, over the particles from `first` on.
Vec3 center_of(const Scene& scene, const std::vector<Vec3>& values, size_t first = 0, size_t last = SIZE_MAX) {
    std::array<double, 4> sums{};
    for (size_t i = first; i < std::min(last, values.size()); ++i) {
        for (size_t axis = 0; axis < 3; ++axis) sums[axis] += static_cast<double>(scene.mass[i]) * values[i][axis];
        sums[3] += scene.mass[i];
    }
    return Vec3{static_cast<float>(sums[0]), static_cast<float>(sums[1]), static_cast<float>(sums[2])} /
           static_cast<float>(sums[3]);
}

/// About the centre, for each unit of mass.
Vec3 spin_of(const Scene& scene, const State& state) {
    const Vec3 center = center_of(scene, state.position), drift = center_of(scene, state.velocity);
    std::vector<Vec3> moments(state.size());
    for (size_t i = 0; i < state.size(); ++i) moments[i] = cross(state.position[i] - center, state.velocity[i] - drift);
    return center_of(scene, moments);
}

/// Adds a copy of all particles.
void duplicate(Case& block, Vec3 shift, Vec3 boost) {
    State copy = block.state;
    for (Vec3& position : copy.position) position += shift;
    for (Vec3& velocity : copy.velocity) velocity += boost;
    block.state.append(copy);
    block.scene.mass.resize(block.state.size(), 0.013F);
    block.scene.attributes[0].values.resize(block.state.size(), 40);
}

/// The box repeats along z instead.
Case without_ends(Case block, float length) {
    const Boundary walls = std::exchange(block.scene.boundary, {});
    for (size_t k = 0; k < walls.size(); ++k) {
        if (std::abs(walls.normal[k].z) > 0.5F) continue;
        block.scene.boundary.position.push_back(walls.position[k]);
        block.scene.boundary.normal.push_back(walls.normal[k]);
        block.scene.boundary.area.push_back(walls.area[k]);
    }
    block.scene.box = Box::with_period({0, 0, length});
    return block;
}

/// On pooled tokens the hold is the twelfth output of unpooling.
void hold_firmly(Model& model) {
    std::ranges::fill(model.weights[model.table.unpool.out.weight], 0);
    std::vector<float>& bias = model.weights[model.table.unpool.out.bias.value_or(0)];
    std::ranges::fill(bias, 0);
    bias[11] = 0.9F;
    model.scales.residual = 0.2F;
    model.scales.density_ceiling = 2;  // which the uneven masses stay under
}

Case enclosed(Case block, const Boundary& walls) {
    block.scene.boundary = walls;
    const Vec3 center = bounds_of(block.state.position).center();
    for (Vec3& position : block.state.position) position -= center;
    return block;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(mechanics_suite)

BOOST_AUTO_TEST_CASE(a_lone_particle_and_the_centre_of_each_free_body_follow_the_parabola) {
    in_every_setting([](const Setting& setting) {
        Case block = setting.block(3);
        const size_t each = block.state.size();
        for (Vec3& position : block.state.position) position.y += 1;
        duplicate(block, {0, 1, 0}, setting.flat({3, 4, -2}));
        block.state.append({{{0, 0.06F, 0}}, {setting.flat({1, 1, 1})}});  // in sight of the floor, and leaving it
        block.scene.mass.push_back(0.01F);
        block.scene.attributes[0].values.push_back(25);
        const Model model = setting.model(block.scene);
        const State end = after(*setting.stepper(model, block.scene), block.state, 11);
        for (const size_t first : {size_t{0}, each, 2 * each}) {
            const auto center = [&](const std::vector<Vec3>& values) {
                return center_of(block.scene, values, first, first + each);
            };
            const Vec3 velocity = center(block.state.velocity), fall = 0.11F * block.scene.gravity;
            BOOST_TEST(norm(center(end.position) - center(block.state.position) - 0.11F * (velocity + fall / 2)) <
                       3e-6F);
            BOOST_TEST(norm(center(end.velocity) - velocity - fall) < 3e-5F);
        }
        BOOST_TEST(norm(end.velocity[0] - block.state.velocity[0] - 0.11F * block.scene.gravity) > 0.01F);
    });
}

BOOST_AUTO_TEST_CASE(colliding_bodies_keep_their_momentum_and_angular_momentum) {
    in_every_setting([](const Setting& setting) {
        Case block = setting.block(3);
        block.scene.boundary = {};
        block.scene.gravity = {};
        const size_t each = block.state.size();
        duplicate(block, {0.17F, 0.03F, 0}, {-1.5F, 0, 0});
        const Model model = setting.model(block.scene);
        const State end = after(*setting.stepper(model, block.scene), block.state, 12);
        BOOST_TEST(norm(center_of(block.scene, end.velocity) - center_of(block.scene, block.state.velocity)) < 2e-6F);
        BOOST_TEST(norm(center_of(block.scene, end.velocity, each) -
                        center_of(block.scene, block.state.velocity, each)) > 1e-3F);
        if (setting.periodic) return;
        const Vec3 spin = spin_of(block.scene, block.state);
        const float drift = norm(spin_of(block.scene, end) - spin) / norm(spin);
        BOOST_TEST_MESSAGE("angular momentum drifts by " << drift);
        BOOST_TEST(drift < 5e-3F);  // a body of two particles cannot turn about the line between them
    });
}

BOOST_AUTO_TEST_CASE(a_velocity_added_to_particles_and_walls_is_added_to_the_result) {
    in_every_setting([](const Setting& setting) {
        Case block = setting.block(3);
        duplicate(block, {0, 0.5F, 0}, {});
        const Vec3 boost = setting.flat({2.3F, -1.1F, 0.7F});
        Model model = setting.model(block.scene);
        model.spec.merge_floor = 1000;  // rounding could change a match
        const State still = after(*setting.stepper(model, block.scene), block.state, 3);
        for (Vec3& velocity : block.state.velocity) velocity += boost;
        block.scene.boundary_moves = true;
        State moving = after(*setting.stepper(model, block.scene), block.state, 3,
                             [&](size_t step) { return moved_walls(block.scene, {boost, {}, {}, {}}, step); });
        for (Vec3& position : moving.position) position -= 0.03F * boost;
        for (Vec3& velocity : moving.velocity) velocity -= boost;
        BOOST_TEST(largest_difference(moving.position, still.position) < 2e-5F);
        BOOST_TEST(largest_difference(moving.velocity, still.velocity) < 2e-3F);
    });
}

BOOST_AUTO_TEST_CASE(a_deposit_that_rests_on_a_still_wall_rests_on_a_conveyor_and_on_a_tilting_wall) {
    in_every_setting([](const Setting& setting) {
        Case block = setting.block(3);
        block.scene.gravity = {0, -0.2F, 0};
        block.scene.boundary_moves = true;
        for (Vec3& position : block.state.position) position.y += 0.004F;
        // Weak random outputs, and a firm hold.
        Model model = setting.model(block.scene);
        for (float& weight : model.weights[model.table.head_out.weight]) weight *= 1e-3F;
        std::vector<float>& bias = model.weights[model.table.head_out.bias.value_or(0)];
        for (float& weight : bias) weight *= 1e-3F;
        if (setting.pooled) hold_firmly(model);
        if (!setting.pooled) bias[model.outputs[Output::hold].begin] = 0.9F;
        for (const Motion& motion :
             {Motion{}, Motion{setting.flat({0.5F, 0.1F, -0.3F}), {}, {}, {}}, Motion{{}, {0, 0, 0.5F}, {}, {}}}) {
            if (setting.periodic && motion.spin != Vec3{}) continue;
            for (size_t i = 0; i < block.state.size(); ++i)
                block.state.velocity[i] = motion.velocity_at(block.state.position[i], 0);
            const State end = after(*setting.stepper(model, block.scene), block.state, 30,
                                    [&](size_t step) { return moved_walls(block.scene, motion, step); });
            for (size_t i = 0; i < end.size(); ++i)
                BOOST_REQUIRE(norm(end.position[i] - motion.carry(block.state.position[i], 0.3)) < 2e-5F);
        }
    });
}

BOOST_AUTO_TEST_CASE(nothing_leaves_a_closed_tank_or_a_turning_drum_at_twenty_spacings_a_step) {
    constexpr float half = 0.2F;
    in_every_setting([](const Setting& setting) {
        if (setting.periodic && setting.dimension == 2) return;
        for (const bool drum : {false, true}) {
            Setting open = setting;
            open.periodic = false;
            Case block = enclosed(open.block(3), (drum ? drum_samples : tank_samples)(half, 0.02F, setting.dimension));
            if (setting.periodic) block = without_ends(block, 2 * half);
            block.scene.boundary_moves = drum;
            Model model = setting.model(block.scene);
            model.domain.speed = {};
            const float speed = 20 * 0.02F / static_cast<float>(model.step());
            const Motion turning{{}, {0, 0, (setting.seed % 4 < 2 ? 0.1F : 0.5F) * speed / half}, {}, {}};
            const auto stepper = setting.stepper(model, block.scene);
            Random random{setting.seed};
            float least = INFINITY;
            for (size_t frame = 0; frame < 12; ++frame) {
                for (Vec3& velocity : block.state.velocity) {
                    if (frame % 6 == 0) velocity = speed * normalized(random.normal_vector(setting.dimension));
                }
                stepper->advance(drum ? moved_walls(block.scene, turning, frame) : Forcing{}, block.state);
                for (Vec3 position : block.state.position) {
                    if (setting.periodic) position.z = 0;
                    least = std::min(least, drum ? drum_gap(position, half) : tank_gap(position, half, 3));
                }
            }
            BOOST_TEST(least > 0, "drum " << drum << ": " << least);
            BOOST_TEST(least < 0.01F);
        }
    });
}

BOOST_AUTO_TEST_CASE(the_loads_on_the_walls_balance_the_change_of_momentum) {
    in_every_setting([](const Setting& setting) {
        Case loose = setting.block(4), solid = elastic_box({0.06F, 0.04F, 0.04F});
        duplicate(loose, {0, 0.25F, 0}, {0, -2, 0});
        std::ranges::fill(solid.state.velocity, Vec3{0.5F, -0.5F, 0});
        for (Case* block : {&loose, &solid}) {
            if (block == &solid && (setting.periodic || setting.dimension == 2 || setting.stride > 1)) continue;
            block->scene.boundary_moves = true;
            const Model model =
                block == &solid ? with_priors(setting.model(block->scene)) : setting.model(block->scene);
            const auto stepper = setting.stepper(model, block->scene);
            State end = block->state;
            size_t frames = 0;
            for (; frames < 12 || stepper->frames_ahead() > 0; ++frames)
                stepper->advance(moved_walls(block->scene, {{0.3F, 0.5F, 0}, {}, {}, {.period = 0.1}}, frames), end);
            const Vec3 change = center_of(block->scene, end.velocity) - center_of(block->scene, block->state.velocity) -
                                0.01F * static_cast<float>(frames) * block->scene.gravity;
            BOOST_TEST(norm(change) > 0.1F);
            BOOST_TEST(norm(stepper->wall_load().impulse / static_cast<float>(total_mass(block->scene)) - change) <
                       2e-5F);
        }
    });
}

BOOST_AUTO_TEST_CASE(no_body_gains_energy_without_bound) {
    in_every_setting([](const Setting& setting) {
        Case block = setting.block(3);
        if (setting.periodic) {  // one body that fills a box, where nothing can fly apart
            block.scene.boundary = {};
            block.scene.gravity = {};
            const float length = setting.dimension == 3 ? 0.06F : 0.12F;
            block.scene.box = Box::with_period(setting.flat({length, length, length}));
        } else {
            block = enclosed(block, tank_samples(0.08F, 0.02F, setting.dimension));
        }
        Model model = setting.model(block.scene);
        // A viscosity that is negative doubles every difference of velocity in each step.
        if (setting.pairs)
            model.weights[model.table.head_out.bias.value_or(0)][model.outputs[Output::viscosity].begin] = -1;
        const auto hottest = [&] {
            const auto stepper = setting.stepper(model, block.scene);
            State state = block.state;
            float most = 0;
            for (size_t step = 0; step < (setting.torch ? 25 : 150) && most < 1e3F; ++step) {
                state = after(*stepper, state, setting.stride);
                std::vector<Vec3> squares = state.velocity;
                for (Vec3& square : squares) square.x = squared_norm(square);
                most = std::max(most, center_of(block.scene, squares).x);
            }
            return std::sqrt(most);
        };
        BOOST_TEST(hottest() < 2.5F);  // a fall through the tank gives 1.8
        model.scales.release = 1e9F;
        if (setting.pairs && setting.periodic) BOOST_TEST(hottest() > 10);
    });
}

BOOST_AUTO_TEST_CASE(a_block_under_a_floor_of_one_layer_falls_and_one_thrown_at_it_stays_under) {
    in_every_setting([](const Setting& setting) {
        for (const float speed : {0.0F, 8.0F}) {
            Case block = setting.block(3);
            const float top = bounds_of(block.state.position).high.y;
            for (Vec3& position : block.state.position) position.y -= top + 0.008F;
            std::ranges::fill(block.state.velocity, Vec3{0, speed, 0});
            const Model model = setting.model(block.scene);
            const auto stepper = setting.stepper(model, block.scene);
            for (size_t frame = 0; frame < 12; ++frame) {
                stepper->advance({}, block.state);
                BOOST_REQUIRE(bounds_of(block.state.position).high.y < 0);
                // A grain that the random weights throw at the floor can only speed the fall.
                const float fall = static_cast<float>(model.step()) * block.scene.gravity.y;
                if (speed == 0 && frame + 1 == setting.stride)
                    BOOST_TEST(center_of(block.scene, block.state.velocity).y < fall + 1e-5F);
            }
        }
    });
}

BOOST_AUTO_TEST_CASE(no_frame_before_a_landing_within_a_stride_is_faster_than_free_fall) {
    Case grain = sand_block(1);
    grain.state = {{{0, 0.33F, 0}}, {{0, -6, 0}}};  // it lands in the last of six frames
    const Model model = zero_model({.stride = 6}, grain.scene);
    for (const bool torch : {false, true}) {
        const auto stepper = Setting{torch, true, 3, false, 6, 0}.stepper(model, grain.scene);
        State state = grain.state;
        for (int frame = 1; frame <= 6; ++frame) {
            stepper->advance({}, state);
            const float free_fall = -6 + 0.01F * static_cast<float>(frame) * grain.scene.gravity.y;
            BOOST_TEST(state.velocity[0].y > free_fall - 1e-4F);
            if (frame <= 2) BOOST_TEST(state.velocity[0].y < free_fall + 1e-4F);
        }
        BOOST_TEST(state.velocity[0].y == 0);
    }
}

BOOST_AUTO_TEST_SUITE_END()
