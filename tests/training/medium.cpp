#include <boost/test/unit_test.hpp>

#include "io/dataset/dataset_writer.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "support/scenes.hpp"
#include "training/autodiff/torch_backend.hpp"
#include "training/calibration/calibration.hpp"
#include "training/calibration/survey.hpp"

using namespace mote;
using namespace mote::test;

namespace {

/// An acceleration that the data does not state, of a velocity and an attribute.
using Hidden = std::function<Vec3(Vec3, float)>;

/// Grains that bounce on a floor and never meet each other.
class Bouncing final : public Stepper {
public:
    Bouncing(const Scene& scene, Hidden hidden) : scene_(scene), hidden_(std::move(hidden)) {}

    void advance(const Forcing& /*forcing*/, State& state) override {
        constexpr int substeps = 20;
        const auto dt = static_cast<float>(scene_.dt / substeps);
        for (size_t i = 0; i < state.size(); ++i) {
            Vec3 &x = state.position[i], &v = state.velocity[i];
            const auto acceleration = [&](Vec3 at) {
                return scene_.gravity + hidden_(at, scene_.attributes[0].values[i]);
            };
            for (int substep = 0; substep < substeps; ++substep) {
                const Vec3 middle = v + (dt / 2) * acceleration(v);
                x += dt * middle;
                v += dt * acceleration(middle);
                if (x.y < 0.01F && v.y < 0) v.y *= -0.6F;
            }
        }
    }

private:
    const Scene& scene_;
    Hidden hidden_;
};

Case thrown_grains(uint64_t seed, float height) {
    Case made = sand_block(2);
    Random random{seed};
    for (Vec3& position : made.state.position) position = 8 * position + Vec3{0, height, 0};
    for (Vec3& velocity : made.state.velocity)
        velocity = {0.1F * random.normal(), 2 * random.normal(), 0.1F * random.normal()};
    made.scene.attributes[0].values.assign(made.scene.size(), static_cast<float>(random.uniform(20, 45)));
    return made;
}

/// As training begins.
Model calibrated(const Hidden& hidden, const std::function<void(Case&)>& arrange = {}) {
    const Scratch scratch;
    DatasetWriter writer(scratch / "data.h5");
    for (size_t index = 0; index < 12; ++index) {
        Case grains = thrown_grains(index, 0.1F);
        if (arrange) arrange(grains);
        Bouncing solver(grains.scene, hidden);
        writer.begin({std::to_string(index), index < 11 ? "train" : "valid"}, grains.scene);
        rollout(solver, first_frame(grains), 40, writer);
    }
    writer.commit();
    TrainingData data({scratch / "data.h5"});
    std::set<std::string> notes;
    const Domain domain = survey(data, notes);
    return calibrated_model(data, domain, {});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(medium_suite)

BOOST_AUTO_TEST_CASE(data_without_hidden_forces_gets_no_medium) {
    BOOST_TEST(calibrated([](Vec3, float) { return Vec3{}; }).scales.medium.empty());
}

BOOST_AUTO_TEST_CASE(data_that_heats_up_gets_no_medium_that_would_run_away) {
    const Model model = calibrated([](Vec3 v, float) { return 0.5F * v; });
    Case grains = thrown_grains(99, 5);
    grains.scene.gravity = {};
    grains.scene.boundary = {};
    std::ranges::fill(grains.state.velocity, Vec3{0, 0, 20});
    make_learned_stepper(model, grains.scene)->advance({}, grains.state);
    BOOST_TEST(grains.state.velocity[0].z <= 20);
}

BOOST_AUTO_TEST_CASE(drag_and_a_drive_are_found_and_act_in_both_engines) {
    const std::vector<Hidden> forces{
        [](Vec3 v, float) { return -3 * v; }, [](Vec3 v, float) { return -2 * norm(v) * v + Vec3{1.5F, 0, 0}; },
        [](Vec3 v, float attribute) { return (-0.1F * attribute) * v; }, [](Vec3, float) { return Vec3{0, 0.2F, 0}; }};
    for (const Hidden& hidden : forces) {
        const Model model = calibrated(hidden);
        const Case grains = thrown_grains(99, 5);
        Bouncing solver(grains.scene, hidden), vacuum(grains.scene, [](Vec3, float) { return Vec3{}; });
        const auto end = [&](Stepper& stepper) { return record(stepper, first_frame(grains), 40)[39].position; };
        const float effect = largest_difference(end(vacuum), end(solver));
        BOOST_TEST(largest_difference(end(*make_learned_stepper(model, grains.scene)), end(solver)) < 0.03F * effect);
        BOOST_TEST(largest_difference(end(*make_torch_stepper(model, grains.scene, {})), end(solver)) < 0.03F * effect);
    }
}

BOOST_AUTO_TEST_CASE(an_overhang_supports_a_body_only_if_the_data_shows_that) {
    const auto under_a_ceiling = [](Case& grains) {
        for (Vec3& position : grains.scene.boundary.position) position.y = 2;
        for (Vec3& normal : grains.scene.boundary.normal) normal = -normal;
        for (Vec3& position : grains.state.position) position = {position.x / 2, 1.99F, position.z / 2};
        std::ranges::fill(grains.state.velocity, Vec3{});
    };
    BOOST_TEST(calibrated([](Vec3, float) { return Vec3{0, 9.81F, 0}; }, under_a_ceiling).domain.saw_hanging);
    BOOST_TEST(!calibrated([](Vec3, float) { return Vec3{}; }, under_a_ceiling).domain.saw_hanging);
}

BOOST_AUTO_TEST_SUITE_END()
