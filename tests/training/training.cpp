#include <fmt/format.h>

#include <Eigen/SVD>
#include <boost/test/unit_test.hpp>
#include <csignal>

#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "evaluation/evaluation.hpp"
#include "io/dataset/dataset_writer.hpp"
#include "physics/springs/spring_net.hpp"
#include "simulator/model/model_file.hpp"
#include "simulator/model/transfer.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "support/scenes.hpp"
#include "training/calibration/survey.hpp"
#include "training/loop/train.hpp"

using namespace mote;
using namespace mote::test;

namespace {

/// Trajectories drawn from a scene file.
struct Simulated {
    Simulated(const std::string& scene, size_t count) {
        DatasetWriter writer(path);
        for (size_t index = 0; index < count; ++index) {
            const DrawnScene drawn = draw(scene, index);
            writer.begin({std::to_string(index), default_split(index, count)}, drawn.start.scene());
            rollout(*drawn.solver(drawn.start.scene()), drawn.start, drawn.frames, writer);
        }
        writer.commit();
    }

    Scratch scratch;
    std::filesystem::path path = scratch / "data.h5";
};

/// A job that trains on them.
struct Training {
    explicit Training(const Simulated& data) {
        set_thread_count(1);
        job.data = {data.path};
        job.output = scratch / "model.safetensors";
        job.make_stepper = [](const Model& model, const Scene& scene) { return make_learned_stepper(model, scene); };
    }

    void configure(const std::string& settings) { write_file(job.config.emplace(scratch / "train.toml"), settings); }

    /// On the test split: the model's error over the baseline's.
    double error_ratio() const {
        const Model model = load_model(job.output);
        const Dataset dataset(job.data[0]);
        double ours = 0, baseline = 0;
        for (const TrajectoryEntry& entry : dataset.in_split("test")) {
            const Trial trial =
                run_trial("", dataset.open(entry), [&](const Scene& s) { return job.make_stepper(model, s); });
            ours += trial.model.relative_error;
            baseline += trial.baseline.relative_error;
        }
        return ours / baseline;
    }

    Scratch scratch;
    TrainJob job;
};

/// Small heaps of 2D sand, which are simulated once for all tests.
const Simulated& heaps() {
    static const Simulated data(R"(
                dimension = 2
                frames = 35
                frame_dt = 0.01
                spacing = 0.02
                gravity = [0, -9.81]
                material = { kind = "sand", friction_angle = { min = 20, max = 45 } }
                obstacle = { shape = "plane", normal = [0, 1], width = 2 }
                [[body]]
                shape = "box"
                size = [{ min = 0.1, max = 0.2 }, { min = 0.14, max = 0.24 }]
                drop = { min = 0, max = 0.05 }
                velocity = [{ min = -0.5, max = 0.5 }, 0])",
                                30);
    return data;
}

struct Heaps : Training {
    Heaps() : Training(heaps()) {}
};

}  // namespace

BOOST_AUTO_TEST_SUITE(training_suite)

BOOST_AUTO_TEST_CASE(orthogonalizing_flattens_the_spectrum_and_keeps_the_directions) {
    using Dense = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    for (const auto [rows, cols] : {std::array<size_t, 2>{50, 20}, {13, 70}}) {
        std::vector<float> values = random_values(rows * cols, 1);
        const Eigen::Map<Dense> matrix(values.data(), static_cast<int>(rows), static_cast<int>(cols));
        const Eigen::JacobiSVD<Eigen::MatrixXf, Eigen::ComputeThinU | Eigen::ComputeThinV> svd(matrix);
        orthogonalize({values.data(), rows, cols});
        const Eigen::MatrixXf core = svd.matrixU().transpose() * matrix * svd.matrixV();
        BOOST_TEST(core.isDiagonal(1e-3F));
        BOOST_TEST((core.diagonal().minCoeff() > 0.65F && core.diagonal().maxCoeff() < 1.21F));
    }
}

BOOST_AUTO_TEST_CASE(adamw_first_steps_by_the_rate_and_a_nan_gradient_changes_nothing) {
    Model model = zero_model({}, sand_block(2).scene);
    Optimizer optimizer(model.table);
    const size_t bias = model.table.head_out.bias.value_or(0);
    std::vector<Gradient> gradients(1, Gradient(model.weights.size()));
    gradients[0][bias] = {3, -0.02F, 0, 0, 0, 0};
    BOOST_TEST(optimizer.step(model, gradients, {0.01, 0.1, 1}));
    gradients[0][bias] = {NAN, 1, 0, 0, 0, 0};
    BOOST_TEST(!optimizer.step(model, gradients, {0.01, 0.1, 1}));
    BOOST_TEST(std::abs(model.weights[bias][0] + 0.01F) < 1e-6F);
    BOOST_TEST(std::abs(model.weights[bias][1] - 0.01F) < 1e-6F);
}

BOOST_FIXTURE_TEST_CASE(a_short_run_with_no_settings_beats_the_baseline, Heaps) {
    job.steps = 600;
    BOOST_TEST(train(job).finished);
    BOOST_TEST(error_ratio() < 0.6);
    BOOST_TEST((scratch.files() == std::vector<std::string>{"model.log.csv", "model.safetensors"}));
}

BOOST_FIXTURE_TEST_CASE(a_run_with_a_stride_beats_the_baseline_and_a_stride_past_the_data_is_refused, Heaps) {
    configure("steps = 500\nwindow = 4\nmodel = { stride = 3, width = 32, encoder_heads = 2, decoder_heads = 2 }");
    BOOST_TEST(train(job).finished);
    BOOST_TEST(error_ratio() < 0.6);
    BOOST_TEST(has(refusal([&] { TrainingData(job.data).drop_shorter_than_stride(35); }), "more than 35 frames"));
}

BOOST_AUTO_TEST_CASE(a_law_and_springs_are_fitted_to_the_modulus_of_a_bouncing_solid) {
    const Simulated data(R"(
            frames = 12
            frame_dt = 0.01
            spacing = 0.02
            gravity = [0, -9.81, 0]
            material = { kind = "elastic", youngs_modulus = 3e4, poisson_ratio = 0.25 }
            obstacle = { shape = "plane", normal = [0, 1, 0], width = 0.4 }
            body = { shape = "box", size = [0.06, 0.08, 0.06], drop = 0, velocity = [0.3, { min = -1, max = -0.5 }, 0] })",
                         6);
    Training cubes(data);
    TrainJob& job = cubes.job;
    job.steps = 8;
    BOOST_TEST(train(job).progress.best_error < 0.1);
    const float number = evaluate_law(load_model(job.output).scales.springs, {})[law_stiffness];
    BOOST_TEST(number * 1000 * 9.81F * 0.02F == 3e4F, boost::test_tools::tolerance(0.1F));

    cubes.configure("model = { token_size = 1 }");
    BOOST_TEST(train(job).progress.best_error < 0.1);
    const Scales scales = load_model(job.output).scales;
    BOOST_REQUIRE(scales.springs.size() == spring_parameters);
    const float shear = std::exp(scales.springs[spring_stiffness]) * 1000 * std::pow(scales.radius / 0.01F, 2.0F) / 15;
    BOOST_TEST(shear == 3e4F / 2.5F, boost::test_tools::tolerance(0.25F));
}

BOOST_FIXTURE_TEST_CASE(a_short_run_with_gradients_through_the_window_beats_the_baseline, Heaps) {
    configure("unroll = 'through'\nsteps = 250\nscenes = 1");
    BOOST_TEST(train(job).finished);
    BOOST_TEST(error_ratio() < 0.8);
}

BOOST_FIXTURE_TEST_CASE(a_run_that_is_stopped_twice_equals_an_unbroken_one, Heaps) {
    for (const char* unroll : {"pushforward", "through"}) {
        configure(fmt::format("unroll = '{}'\nsteps = 40\nscenes = 2\nvalidations = 4", unroll));
        job.resume = false;
        job.on_update = [](const Progress&, double) {};
        const TrainResult whole = train(job);
        const Model unbroken = load_model(job.output);
        std::filesystem::remove(job.output);

        job.on_update = [](const Progress& progress, double) {
            if (progress.updates == 7 || progress.updates == 20) set_interrupt_signal(SIGTERM);
        };
        for (const size_t threads : {2, 1}) {
            BOOST_TEST(!train(job).finished);
            BOOST_TEST(!std::filesystem::exists(job.output));
            set_interrupt_signal(0);
            set_thread_count(threads);
            job.resume = true;
        }
        BOOST_TEST(train(job).progress.best_error == whole.progress.best_error);
        BOOST_TEST((load_model(job.output).weights == unbroken.weights));
    }
}

BOOST_FIXTURE_TEST_CASE(a_signal_cuts_a_validation_short_and_the_resumed_run_repeats_it, Heaps) {
    configure("steps = 8\nscenes = 2\nvalidations = 2");
    const TrainResult whole = train(job);
    const Model unbroken = load_model(job.output);
    std::filesystem::remove(job.output);

    const auto engine = job.make_stepper;
    for (const size_t updates : {4, 8}) {
        size_t done = 0, rollouts = 0;
        job.on_update = [&](const Progress& progress, double) { done = progress.updates; };
        job.make_stepper = [&](const Model& model, const Scene& scene) {
            if (done == updates - 1 && ++rollouts == 1) set_interrupt_signal(SIGTERM);
            return engine(model, scene);
        };
        const TrainResult stopped = train(job);
        set_interrupt_signal(0);
        BOOST_TEST((!stopped.finished && stopped.progress.updates == updates && rollouts == 1));
        job.resume = true;
    }
    job.make_stepper = engine;
    job.on_update = [](const Progress&, double) {};
    const TrainResult resumed = train(job);
    BOOST_TEST(resumed.progress.best_error == whole.progress.best_error);
    BOOST_TEST(std::ranges::count(resumed.progress.log, '\n') == std::ranges::count(whole.progress.log, '\n'));
    BOOST_TEST((load_model(job.output).weights == unbroken.weights));
}

BOOST_FIXTURE_TEST_CASE(a_signal_ends_the_survey_and_the_measures_of_the_truth, Heaps) {
    const Dataset dataset(job.data[0]);
    const StoredTrajectory truth = dataset.open(dataset.entries().front());
    const TrainingData data(job.data);
    std::set<std::string> notes;
    set_interrupt_signal(SIGTERM);
    BOOST_TEST(has(refusal([&] { survey(data, notes); }, Fault::interrupted), "signal"));
    BOOST_TEST(has(refusal([&] { plausibility_of(truth); }, Fault::interrupted), "signal"));
    BOOST_TEST(!train(job).finished);
    set_interrupt_signal(0);
    BOOST_TEST(scratch.files().empty());
}

BOOST_AUTO_TEST_CASE(a_model_keeps_its_function_in_other_attributes) {
    Case block = rich_block(3);
    Scene& scene = block.scene;
    Model parent = with_priors(random_model({}, scene));
    parent.domain.attributes[0].logarithmic = true;
    scene.attributes[0].values.assign(scene.size(), 24);
    scene.attributes.push_back({"cohesion", "Pa", random_values(scene.size(), 3)});
    scene.boundary.attributes.push_back({"roughness", "", random_values(scene.boundary.size(), 4)});
    block.forcing.boundary.attributes = scene.boundary.attributes;
    const auto velocities = [&](const Model& model) {
        State state = block.state;
        make_learned_stepper(model, scene, {.project = false})->advance(block.forcing, state);
        return state.velocity;
    };

    Domain wider = parent.domain;
    wider.attributes = {{"cohesion", "Pa", {-1, 1}}, {"friction_angle", "degree", {22, 90}, true}};
    wider.boundary_attributes = {{"roughness", "", {-1, 1}}, {"friction", "", {-2, 9}}};
    Domain fixed = wider;
    fixed.attributes.pop_back();
    fixed.constants = {{"friction_angle", "degree", {24, 24}}};
    for (const Domain& domain : {wider, fixed})
        BOOST_TEST(largest_difference(velocities(with_domain(parent, domain)), velocities(parent)) < 1e-4F);

    Model unadapted = parent;
    unadapted.domain.boundary_attributes[0].range = {-2, 9};
    BOOST_TEST(largest_difference(velocities(unadapted), velocities(parent)) > 1e-3F);
}

BOOST_FIXTURE_TEST_CASE(the_weights_that_validated_best_are_the_ones_kept, Heaps) {
    // Only the second of four validations runs the model as it is; the others let it fall through the floor.
    size_t updates = 0;
    std::vector<std::vector<float>> second;
    const Model falling = zero_model({}, sand_block(2, 2).scene);
    configure("steps = 40\nvalidations = 4");
    job.on_update = [&](const Progress& progress, double) { updates = progress.updates; };
    job.make_stepper = [&](const Model& model, const Scene& scene) {
        if (updates == 19) second = model.weights;
        return make_learned_stepper(updates == 19 ? model : falling, scene, {.project = updates == 19});
    };
    BOOST_TEST(train(job).progress.best_update == 20U);
    BOOST_TEST((load_model(job.output).weights == second));
}

BOOST_AUTO_TEST_SUITE_END()
