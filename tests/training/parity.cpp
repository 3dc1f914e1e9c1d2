#include <boost/test/unit_test.hpp>

#include "simulator/features/feature_builder.hpp"
#include "simulator/network/native_engine.hpp"
#include "simulator/step/learned_stepper.hpp"
#include "support/scenes.hpp"
#include "support/targets.hpp"
#include "training/autodiff/tensor_step.hpp"
#include "training/autodiff/torch_backend.hpp"

using namespace mote;
using namespace mote::test;

namespace {

/// The default, the paper's layout made narrow, and one with each stage cut down or off.
std::vector<ModelSpec> specs() {
    ModelSpec windowed, paper = preset("paper"), bare;
    windowed.attention_window = 8;
    windowed.decoder_self_attention = true;
    paper.width = 36;
    paper.encoder_heads = 2;
    paper.decoder_heads = 3;
    paper.decoder_layers = 2;
    paper.encoder_hidden = paper.decoder_hidden = paper.head_width = 21;
    bare.spatial = bare.boundary = bare.topology = bare.super_tokens = false;
    bare.head_layers = bare.token_layers = 0;
    return {{}, windowed, paper, bare};
}

void require_close(const char* stage, ConstMatrix native, const Tensor& tensor) {
    const Tensor packed = tensor.contiguous();
    const auto size = packed.abs().max().item<float>();
    BOOST_TEST(size > 0.1F, stage << " is all but zero");
    BOOST_TEST(largest_difference(native, as_matrix(packed)) < 5e-5F * size,
               stage << ": " << largest_difference(native, as_matrix(packed)) << " of " << size);
}

/// The largest difference between the engines after a step, over the RMS displacement of that step.
float disagreement(const Model& model, const Case& block) {
    State native = block.state, reference = block.state;
    make_learned_stepper(model, block.scene)->advance(block.forcing, native);
    make_torch_stepper(model, block.scene, {})->advance(block.forcing, reference);
    const auto displacement =
        (to_tensor(native.position) - to_tensor(block.state.position)).square().mean().sqrt().item<float>();
    return std::max(largest_difference(native.position, reference.position),
                    0.01F * largest_difference(native.velocity, reference.velocity)) /
           displacement;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(parity_suite)

BOOST_AUTO_TEST_CASE(the_two_engines_agree_stage_by_stage) {
    on_every_target([] {
        for (const ModelSpec& spec : specs()) {
            for (const Case& block : {sand_block(7), rich_block(5), sand_block(9, 2), boxed(sand_block(4), 0.08F, 1)}) {
                const Model model = with_priors(random_model(spec, block.scene));
                const SceneGeometry geometry(model, block.scene);
                Random random{1};
                Basis view = random_view(block.scene, random);
                view.axis[0] = -view.axis[0];
                StepGeometry step(geometry);
                step.predict(block.state, block.forcing);
                step.find_neighbours(view);

                FeatureBuilder features(step);
                NativeEngine native(model, features);
                const TensorModel weights(model, plain_operations(), false);
                Tensor frames;
                const NetworkInput input =
                    tensor_input(step, TensorPrediction::of(step), plain_operations(), {}, frames);
                const NetworkInput fast = read_input(model, std::array<TokenInput*, 1>{&features});
                for (size_t b = 0; b < branch_count; ++b) {
                    BOOST_REQUIRE(fast.features[b].defined() == input.features[b].defined());
                    if (fast.features[b].defined()) {
                        require_close("features", as_matrix(fast.features[b]), input.features[b]);
                    }
                }
                // Each engine goes its own way, and chooses its own merges.
                TensorEngine reference(weights, input);
                auto ours = NativeEngine::particle_tokens();
                auto theirs = reference.particle_tokens();
                tokenize(native, ours);
                tokenize(reference, theirs);
                require_close("tokenizer", native.features_of(ours), theirs.feature);
                auto our_super = encode(native, ours);
                auto their_super = encode(reference, theirs);
                require_close("encoder", native.features_of(our_super), their_super.feature);
                decode(native, ours, our_super);
                decode(reference, theirs, their_super);
                require_close("decoder", native.features_of(ours), theirs.feature);
                run_head(native, ours);
                run_head(reference, theirs);
                require_close("head", native.output(), reference.output());
            }
        }
    });
}

BOOST_AUTO_TEST_CASE(the_engines_agree_to_a_thousandth_of_the_displacement) {
    on_every_target([] {
        Case no_walls = sand_block(4);
        no_walls.scene.boundary = {};
        for (const Case& block :
             {sand_block(9), rich_block(6), sand_block(12, 2), sand_block(1), no_walls, boxed(sand_block(7), 0.14F, 1),
              boxed(sand_block(2, 2), 0.04F, 2), boxed(rich_block(5), 0.1F, 3)}) {
            BOOST_TEST(disagreement(random_model({}, block.scene), block) < 1e-3F);
            BOOST_TEST(disagreement(with_priors(random_model({}, block.scene)), block) < 1e-3F);
            BOOST_TEST(disagreement(random_model({.stride = 3}, block.scene), block) < 1e-3F);
        }
    });
}

BOOST_AUTO_TEST_CASE(scenes_in_one_batch_do_not_see_each_other) {
    const std::array<Case, 3> blocks{rich_block(5), sand_block(2), sand_block(6)};
    const Model model = random_model({}, blocks[0].scene);
    std::vector<SceneGeometry> geometries;
    geometries.reserve(blocks.size());
    std::vector<SceneStep> scenes;
    State all, expected;
    for (const Case& block : blocks) {
        scenes.push_back({&geometries.emplace_back(model, block.scene), &block.forcing, canonical_view(block.scene)});
        State alone = block.state;
        all.append(alone);
        make_learned_stepper(model, block.scene, {.project = false})->advance(block.forcing, alone);
        expected.append(alone);
    }
    for (const Operations* operations : {&plain_operations(), &fused_operations()}) {
        const TensorModel weights(model, *operations, false);
        const TensorStep step(weights, scenes, to_tensors(all));
        BOOST_TEST(largest_difference(to_vectors(step.corrected().velocity), expected.velocity) < 2e-5F);
    }
}

BOOST_AUTO_TEST_CASE(the_paper_preset_takes_a_step_at_full_size) {
    const Case block = rich_block(4);
    const Model model = random_model(preset("paper"), block.scene);
    BOOST_TEST(model.table.trained_size() > 156'000'000U);
    BOOST_TEST(disagreement(model, block) < 1e-3F);
}

BOOST_AUTO_TEST_SUITE_END()
