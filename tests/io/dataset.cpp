#include "io/dataset/dataset.hpp"

#include <boost/test/unit_test.hpp>
#include <map>

#include "io/dataset/dataset_writer.hpp"
#include "support/scenes.hpp"

using namespace mote;
using namespace mote::test;

namespace {

/// Two frames of the rich block.
StoredTrajectory store(const Scratch& scratch, const Case& block, bool with_velocity) {
    DatasetWriter writer(scratch / "data.h5");
    writer.begin({"block", "valid", "{}", with_velocity}, block.scene);
    writer.write(block.state, {});
    State next = block.state;
    predict(block.scene, block.forcing, next);
    writer.write(next, block.forcing);
    BOOST_TEST(!std::filesystem::exists(scratch / "data.h5"));
    writer.commit();
    const Dataset dataset(scratch / "data.h5");
    return dataset.open(dataset.entry("block"));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(dataset_suite)

BOOST_AUTO_TEST_CASE(every_part_of_a_scene_reads_back) {
    const Scratch scratch;
    const Case block = rich_block(3);
    const StoredTrajectory stored = store(scratch, block, true);
    const Scene& scene = stored.scene();
    BOOST_TEST(stored.notes().empty());
    BOOST_TEST(stored.entry().split == "valid");
    BOOST_TEST((scene.dt == 0.01 && scene.spacing == 0.02F && scene.gravity == block.scene.gravity));
    BOOST_TEST((scene.mass == block.scene.mass && scene.prescribed == block.scene.prescribed));
    BOOST_TEST(
        (scene.attributes.at(0).unit == "degree" && scene.attributes.at(0).values == block.scene.attributes[0].values));
    BOOST_TEST(
        (scene.topology.edges == block.scene.topology.edges && scene.topology.rest == block.scene.topology.rest));
    BOOST_TEST(
        (scene.boundary.position == block.scene.boundary.position && scene.boundary.area == block.scene.boundary.area));
    State state;
    stored.read(0, state);
    BOOST_TEST((state.position == block.state.position && state.velocity == block.state.velocity));
}

BOOST_AUTO_TEST_CASE(forcing_is_held_past_the_end_and_shows_nothing_of_free_particles) {
    const Scratch scratch;
    const Case block = rich_block(3);
    const StoredTrajectory stored = store(scratch, block, true);
    Forcing during, after;
    stored.read_forcing(0, during);
    stored.read_forcing(9, after);
    BOOST_TEST((during.force == block.forcing.force && after.force == block.forcing.force));
    BOOST_TEST(largest_difference(during.boundary.velocity, block.forcing.boundary.velocity) < 1e-4F);
    BOOST_TEST((after.boundary.position == during.boundary.position && after.boundary.velocity[0] == Vec3{}));
    BOOST_TEST((after.prescribed.position[2] == block.forcing.prescribed.position[2] &&
                after.prescribed.velocity[2] == Vec3{}));
    BOOST_TEST((during.prescribed.position[3] == Vec3{}));
}

BOOST_AUTO_TEST_CASE(without_velocities_frame_1_is_the_start_and_has_the_backward_difference) {
    const Scratch scratch;
    const Case block = rich_block(3);
    const StoredTrajectory stored = store(scratch, block, false);
    State state;
    stored.read(1, state);
    BOOST_TEST(stored.start() == 1U);
    BOOST_TEST(norm(state.velocity[0] - (block.state.velocity[0] + 0.005F * block.scene.gravity)) < 1e-5F);
}

BOOST_AUTO_TEST_CASE(the_default_split_is_80_10_10) {
    using Counts = std::array<size_t, 3>;
    for (const auto& [count, expected] : std::map<size_t, Counts>{
             {1, {1, 0, 0}}, {2, {1, 0, 1}}, {3, {1, 1, 1}}, {10, {8, 1, 1}}, {25, {19, 3, 3}}, {470, {376, 47, 47}}}) {
        std::map<std::string, size_t> found;
        for (size_t i = 0; i < count; ++i) ++found[default_split(i, count)];
        BOOST_TEST((Counts{found["train"], found["valid"], found["test"]} == expected), count);
    }
}

BOOST_AUTO_TEST_SUITE_END()
