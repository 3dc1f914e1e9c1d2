#include <Eigen/Geometry>
#include <boost/test/unit_test.hpp>

#include "physics/molecular/multiple_time_step.hpp"
#include "physics/molecular/thermometer.hpp"
#include "support/targets.hpp"

using namespace mote;
using namespace mote::test;

namespace {

/// Each atom on a spring to the origin.
struct Well final : ForceField {
    explicit Well(double stiffness) : stiffness(stiffness) {}
    void evaluate(const Points& position, Points& force, double* energy) override {
        force = -stiffness * position;
        if (energy != nullptr) *energy = stiffness * position.squaredNorm() / 2;
    }

    double stiffness;
};

/// A carbon with three constrained hydrogens.
struct Methyl {
    Methyl() {
        molecule.structure = {{0, 0, 0}, {0.1F, 0, 0.03F}, {-0.05F, 0.09F, 0.03F}, {-0.05F, -0.09F, 0.03F}};
        for (const char* element : {"C", "H", "H", "H"})
            molecule.atoms.push_back({element, element, "MET", "A", 1, ""});
        mechanics.mass = Eigen::Vector4d(12, 1, 1, 1);
        phase = {to_points(molecule.structure), Points::Zero(3, 4), Points::Zero(3, 4)};
        for (uint32_t h = 1; h < 4; ++h) mechanics.constraints.push_back({{0, h}, phase.position.col(h).norm()});
    }

    Molecule molecule;
    Mechanics mechanics;
    Phase phase;
};

double torsion(const Points& x, Eigen::Index first) {
    const Eigen::Vector3d axis = (x.col(first + 2) - x.col(first + 1)).normalized();
    const auto across = [&](const Eigen::Vector3d& a) { return Eigen::Vector3d(a - a.dot(axis) * axis); };
    const Eigen::Vector3d u = across(x.col(first) - x.col(first + 1)), w = across(x.col(first + 3) - x.col(first + 2));
    return std::atan2(u.cross(w).dot(axis), u.dot(w));
}

/// The energies that BondedTerms documents, along a chain.
double chain_energy(const Points& x) {
    double energy = 0;
    for (Eigen::Index i = 0; i + 3 < x.cols(); ++i) {
        const Eigen::Vector3d u = x.col(i) - x.col(i + 1), w = x.col(i + 2) - x.col(i + 1);
        const double sixth = std::pow(0.25 / (x.col(i + 3) - x.col(i)).norm(), 6);
        energy += 1000 * std::pow(u.norm() - 0.14, 2) / 2 +
                  40 * std::pow(std::acos(u.normalized().dot(w.normalized())) - 1.9, 2) / 2;
        energy += 4 * 0.3 * (sixth * sixth - sixth);
        for (int n = 1; n <= 6; ++n)
            energy += (2.0 / n) * std::cos(n * torsion(x, i)) + 0.1 * n * std::sin(n * torsion(x, i));
    }
    return energy;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(classical_suite)

BOOST_AUTO_TEST_CASE(bonded_forces_are_the_gradient_of_their_energy) {
    for (const uint32_t atoms : {4U, 9U, 19U, 38U}) {  // short of one vector, exactly one, and more
        Random random{atoms};
        Points x(3, atoms);
        std::vector<PaddedPoint> points(atoms);
        for (uint32_t i = 0; i < atoms; ++i) {
            const Vec3 at = Vec3{0.12F * static_cast<float>(i), 0.08F * static_cast<float>(i % 2), 0} +
                            0.015F * random.normal_vector();
            points[i] = {at.x, at.y, at.z, 0};
            x.col(i) = Eigen::Vector3d(at.x, at.y, at.z);
        }
        BondedTerms terms;
        for (uint32_t i = 0; i + 3 < atoms; ++i) {
            terms.bonds.add({i, i + 1}, {0.14, 1000});
            terms.angles.add({i, i + 1, i + 2}, {1.9, 40});
            terms.pairs.add({i, i + 3}, {0.25, 0.3});
            terms.torsions.add({i, i + 1, i + 2, i + 3},
                               {2, 0.1, 1, 0.2, 2.0 / 3, 0.3, 0.5, 0.4, 0.4, 0.5, 1.0 / 3, 0.6});
        }
        Points expected(3, atoms);
        for (Eigen::Index k = 0; k < x.size(); ++k) {
            Points less = x, more = x;
            less(k) -= 1e-6;
            more(k) += 1e-6;
            expected(k) = (chain_energy(less) - chain_energy(more)) / 2e-6;
        }
        on_every_target([&] {
            std::vector<PaddedPoint> forces(atoms);
            add_bonded_forces(terms, points, forces);
            const Points found = Eigen::Map<Eigen::Matrix4Xf>(forces[0].data(), 4, atoms).topRows<3>().cast<double>();
            BOOST_TEST((found - expected).cwiseAbs().maxCoeff() < 1e-4 * expected.cwiseAbs().maxCoeff());
        });
    }
}

BOOST_AUTO_TEST_CASE(verlet_follows_an_oscillator) {
    Mechanics mechanics;
    mechanics.mass = Eigen::VectorXd::Constant(1, 4);
    Well well(400);  // 10 radians in a picosecond
    Phase phase{Eigen::Vector3d(0.1, 0, 0), Eigen::Vector3d(0, 1, 0), {}};
    phase.evaluate(well);
    BOOST_REQUIRE(Verlet(mechanics).advance(well, 0.5, 0.001, phase));
    BOOST_TEST((phase.position.col(0) - 0.1 * Eigen::Vector3d(std::cos(5), std::sin(5), 0)).norm() < 1e-5);
    BOOST_TEST((phase.velocity.col(0) - Eigen::Vector3d(-std::sin(5), std::cos(5), 0)).norm() < 1e-4);
}

BOOST_AUTO_TEST_CASE(constrained_flight_keeps_lengths_momentum_and_energy) {
    Methyl methyl;
    Well none(0);
    Verlet verlet(methyl.mechanics);
    Random random{1};
    verlet.thermalize(300, INFINITY, random, methyl.phase);
    const Phase start = methyl.phase;
    BOOST_REQUIRE(verlet.advance(none, 0.2, 0.001, methyl.phase));
    const Points &x = methyl.phase.position, &v = methyl.phase.velocity;
    for (const Constraint& constraint : methyl.mechanics.constraints) {
        const Eigen::Vector3d bond = x.col(constraint.atoms[1]) - x.col(0);
        BOOST_TEST(std::abs(bond.norm() / constraint.length - 1) < 2e-6);
        BOOST_TEST(std::abs(bond.dot(v.col(constraint.atoms[1]) - v.col(0))) < 1e-6);
    }
    BOOST_TEST((x - start.position).norm() > 0.1);
    BOOST_TEST((methyl.mechanics.centre(v) - methyl.mechanics.centre(start.velocity)).norm() < 1e-9);
    BOOST_TEST(std::abs(methyl.phase.energy(methyl.mechanics) / start.energy(methyl.mechanics) - 1) < 2e-3);

    methyl.phase.velocity *= 1e3;
    BOOST_TEST(!verlet.advance(none, 0.001, 0.001, methyl.phase));
}

BOOST_AUTO_TEST_CASE(the_thermostat_gives_every_element_its_temperature) {
    for (const bool removes_momentum : {false, true}) {
        Methyl methyl;
        methyl.mechanics.removes_momentum = removes_momentum;
        BOOST_TEST(std::abs(degrees_of_freedom(methyl.mechanics, methyl.phase.position).sum() -
                            (removes_momentum ? 6 : 9)) < 1e-4);
        const Thermometer thermometer(methyl.molecule, methyl.mechanics);
        BOOST_TEST(thermometer.names().back() == "temperature_H");
        Verlet verlet(methyl.mechanics);
        Random random{2};
        constexpr int draws = 100'000;
        std::vector<double> means(thermometer.names().size());
        for (int k = 0; k < draws; ++k) {
            verlet.thermalize(300, 1, random, methyl.phase);
            std::ranges::transform(thermometer.read(methyl.phase.velocity), means, means.begin(),
                                   [](double now, double mean) { return mean + now / draws; });
        }
        for (const double mean : means) BOOST_TEST(std::abs(mean - 300) < 4.5);
    }
}

BOOST_AUTO_TEST_CASE(a_forecast_holds_the_force_and_reports_how_it_changed) {
    Mechanics mechanics;
    mechanics.mass = Eigen::Vector2d(2, 2);
    Well well(100);
    Phase phase{Points::Zero(3, 2), Points::Zero(3, 2), {}};
    phase.position(0, 0) = 1;
    phase.evaluate(well);
    MultipleTimeStep predictor(mechanics, 0.02, 0.001);
    BOOST_REQUIRE(predictor.predict(well, phase));
    BOOST_TEST(std::abs(phase.position(0, 0) - 0.99) < 1e-12);  // a parabola under -50 nm/ps²
    BOOST_TEST(std::abs(predictor.prediction()[0].velocity_change.x + 1) < 1e-6F);
    BOOST_TEST(std::abs(predictor.prediction()[0].slow_force_change.x - 0.25F) <
               1e-6F);  // 1 / 2 Da, less the centre's 1 / 4 Da
    BOOST_TEST(std::abs(predictor.com_velocity_change().x() - 0.0025) < 1e-12);

    Points nearby = phase.position;
    nearby(0, 0) += 1e-3;
    predictor.move_to(nearby, phase);
    BOOST_TEST(std::abs(phase.potential - 50 * 0.991 * 0.991) < 1e-4);  // the miss is of second order
}

BOOST_AUTO_TEST_SUITE_END()
