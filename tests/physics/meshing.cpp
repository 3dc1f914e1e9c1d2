#include "physics/solvers/meshing.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <numeric>

#include "physics/bodies.hpp"

using namespace mote;
using namespace mote::test::bodies;

BOOST_AUTO_TEST_SUITE(meshing_suite)

BOOST_AUTO_TEST_CASE(meshes_have_the_volume_and_a_closed_outward_surface) {
    const Basis mirrored = Basis{{{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}.turned(normalized({1, 2, 3}), 1);
    const std::vector<std::pair<Solid, float>> cases{
        {box({1, 2, 3}, {0.05F, 0.07F, 0.033F}, mirrored), 8 * 0.05F * 0.07F * 0.033F},
        {ball({}, 0.1F), 4 * pi / 3000},
        {ball({}, 0.075F), 4 * pi / 3 * std::pow(0.075F, 3.0F)},
        {solid_of(Solid::Kind::cylinder, {}, {0.07F, 0.1F, 0.07F}), pi * 0.07F * 0.07F * 0.2F}};
    for (const auto& [solid, volume] : cases) {
        const Topology mesh = tetrahedralize(solid, 0.02F);
        const std::vector<Vec3>& x = mesh.rest;
        const std::vector<float> masses = lumped_masses(mesh, 1);
        const float total = std::accumulate(masses.begin(), masses.end(), 0.0F);
        float enclosed = 0, smallest = INFINITY;
        for (const auto& [a, b, c] : mesh.faces) enclosed += six_volumes(solid.center, x[a], x[b], x[c]) / 6;
        for (const auto& [a, b, c, d] : mesh.tets) smallest = std::min(smallest, six_volumes(x[a], x[b], x[c], x[d]));
        BOOST_TEST_MESSAGE(fmt::format("{} vertices: {:.4f} of the volume, smallest tetrahedron {:.3f} cells", x.size(),
                                       total / volume, smallest / 6 / 8e-6));
        BOOST_TEST(std::abs(total / volume - 1) < 0.05F);
        BOOST_TEST(std::abs(enclosed / total - 1) < 1e-4F);
        float furthest = 0;
        for (const auto& face : mesh.faces) furthest = std::max(furthest, std::abs(solid.nearest(x[face[0]]).distance));
        BOOST_TEST_MESSAGE(fmt::format("outer vertices within {:.3f} pitches of the surface", furthest / 0.02F));
        BOOST_TEST(furthest < 0.2F * 0.02F);
        BOOST_TEST(smallest > 0);
        BOOST_TEST(std::ranges::min(masses) > 0);
    }
    BOOST_TEST(tetrahedralize(ball({}, 0.004F), 0.02F).empty());
}

BOOST_AUTO_TEST_CASE(a_sheet_has_its_area_and_faces_up) {
    const Topology sheet = make_sheet({1, 0, 0}, {}, 0.31F, 0.2F, 0.03F);
    const std::vector<float> masses = lumped_masses(sheet, 2);
    BOOST_TEST(std::abs(std::accumulate(masses.begin(), masses.end(), 0.0F) - 2 * 0.31F * 0.2F) < 1e-5F);
    for (const auto& [a, b, c] : sheet.faces) {
        BOOST_TEST(six_volumes(sheet.rest[a], sheet.rest[b], sheet.rest[c], {0, 1, 0}) > 0);
    }
}

BOOST_AUTO_TEST_SUITE_END()
