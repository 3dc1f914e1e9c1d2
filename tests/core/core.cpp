#include <atomic>
#include <boost/test/unit_test.hpp>

#include "core/files.hpp"
#include "core/parallel.hpp"
#include "core/process.hpp"
#include "core/text.hpp"
#include "support/scenes.hpp"

using namespace mote;
using namespace mote::test;

namespace {

/// Free flight until the given step, where it spoils particle 3.
struct Spoiler final : Stepper {
    Spoiler(const Scene& scene, size_t steps, float value) : scene(scene), steps(steps), value(value) {}

    void advance(const Forcing& forcing, State& state) override {
        predict(scene, forcing, state);
        if (steps-- == 0) state.position[3].x = value;
    }

    const Scene& scene;
    size_t steps;
    float value;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(core_suite)

BOOST_AUTO_TEST_CASE(the_predictor_follows_force_and_prescribed_motion) {
    const Case block = rich_block(3);
    State state = block.state;
    predict(block.scene, block.forcing, state);
    const Vec3 acceleration = block.scene.gravity + block.forcing.force[5] / block.scene.mass[5];
    const Vec3 expected = block.state.position[5] + 0.01F * block.state.velocity[5] + 0.5e-4F * acceleration;
    BOOST_TEST(norm(state.position[5] - expected) < 1e-7F);
    BOOST_TEST((state.position[2] == block.forcing.prescribed.position[2]));
}

BOOST_AUTO_TEST_CASE(a_diverged_rollout_keeps_its_good_frames_and_names_the_place) {
    const Case block = sand_block(2);
    const Recording source = first_frame(block);
    for (const float value : {NAN, 1e4F}) {
        Spoiler stepper(block.scene, 4, value);
        Recording kept("kept", block.scene);
        const RolloutResult result = rollout(stepper, source, 10, kept);
        BOOST_TEST(kept.frames() == 5U);
        BOOST_TEST(has(result.divergence, "frame 5: particle 3"), result.divergence);
    }
}

BOOST_AUTO_TEST_CASE(an_output_that_is_not_committed_leaves_the_old_file) {
    const Scratch scratch;
    write_file(scratch / "a.txt", "old");
    AtomicOutput(scratch / "a.txt").write({"new"});
    BOOST_TEST(read_file(scratch / "a.txt") == "old");
    BOOST_TEST(scratch.files().size() == 1U);
    write_file(scratch / "a.txt", "new");
    BOOST_TEST(read_file(scratch / "a.txt") == "new");
}

BOOST_AUTO_TEST_CASE(parallel_loops_visit_each_index_once_and_report_the_first_failure) {
    set_thread_count(3);
    std::vector<std::atomic<int>> visits(1000);
    parallel_for(10, [&](size_t outer, size_t) {
        parallel_tiles(100, 7, [&](size_t begin, size_t count, size_t) {
            for (size_t i = begin; i < begin + count; ++i) ++visits[100 * outer + i];
        });
    });
    BOOST_TEST(std::ranges::all_of(visits, [](const auto& count) { return count == 1; }));
    const auto failing = [](size_t i, size_t) {
        if (i >= 40) throw Error(Fault::input, std::to_string(i));
    };
    BOOST_TEST(refusal([&] { parallel_for(100, failing); }) == "40\n");
}

BOOST_AUTO_TEST_CASE(random_streams_are_standard_normal_and_differ_by_key) {
    Random random{1, 2};
    double sum = 0, squares = 0;
    for (int i = 0; i < 100000; ++i) {
        const double value = random.normal();
        sum += value;
        squares += value * value;
    }
    BOOST_TEST(std::abs(sum / 1e5) < 0.01);
    BOOST_TEST(std::abs(squares / 1e5 - 1) < 0.02);
    BOOST_TEST((Random{1, 2}.next() != Random{2, 1}.next()));
    BOOST_TEST((Random{1}.next() != Random{1, 0}.next()));
}

BOOST_AUTO_TEST_CASE(text_is_ordered_parsed_and_escaped) {
    BOOST_TEST(natural_less("run2", "run10"));
    BOOST_TEST(!natural_less("run10", "run9"));
    BOOST_TEST(parse_number(" 1/4 ").value_or(0) == 0.25);
    BOOST_TEST(parse_number("+1e-3").value_or(0) == 0.001);
    for (const char* bad : {"", "1,5", "1/0", "nan", "inf", "10ms", "1/2/3"}) {
        BOOST_TEST(!parse_number(bad).has_value(), bad);
    }
    BOOST_TEST(escape_markup("<a b=\"&\">") == "&lt;a b=&quot;&amp;&quot;&gt;");
    BOOST_TEST(suggest("frction", {"mass", "friction"}) == "did you mean 'friction'?");
}

BOOST_AUTO_TEST_CASE(a_tetrahedron_has_6_edges) {
    BOOST_TEST(edges_of_cells({.rest = {}, .edges = {}, .faces = {{0, 1, 2}}, .tets = {{3, 2, 1, 0}}}).size() == 6U);
}

BOOST_AUTO_TEST_CASE(a_child_process_gives_its_output_errors_and_exit_code) {
    const Captured call = capture({"sh", "-c", "head -c 200000 /dev/zero; printf oops >&2; exit 3"});
    BOOST_TEST((call.code == 3 && call.output.size() == 200'000 && call.errors == "oops"));
    BOOST_TEST(capture({"/absent/program"}).code == not_found);
}

BOOST_AUTO_TEST_SUITE_END()
