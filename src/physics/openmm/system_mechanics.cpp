#include <fmt/format.h>
#include <openmm/HarmonicAngleForce.h>
#include <openmm/HarmonicBondForce.h>
#include <openmm/NonbondedForce.h>
#include <openmm/OpenMMException.h>
#include <openmm/PeriodicTorsionForce.h>
#include <openmm/System.h>

#include <map>
#include <utility>

#include "physics/openmm/system.hpp"

namespace mote {
namespace {

/// Checks indices from a file before the kernels use them.
template <size_t Corners>
std::array<uint32_t, Corners> checked(const std::array<int, Corners>& indices, const Mechanics& mechanics) {
    std::array<uint32_t, Corners> atoms{};
    for (size_t k = 0; k < Corners; ++k) {
        if (indices[k] < 0 || indices[k] >= mechanics.size()) {
            throw OpenMM::OpenMMException(
                fmt::format("expected particle indices below {}, found {}", mechanics.size(), indices[k]));
        }
        atoms[k] = static_cast<uint32_t>(indices[k]);
    }
    return atoms;
}

void add_terms(const OpenMM::HarmonicBondForce& force, Mechanics& mechanics) {
    for (int k = 0; k < force.getNumBonds(); ++k) {
        std::array<int, 2> a{};
        double length = 0, stiffness = 0;
        force.getBondParameters(k, a[0], a[1], length, stiffness);
        mechanics.bonded.bonds.add(checked(a, mechanics), {length, stiffness});
    }
}

void add_terms(const OpenMM::HarmonicAngleForce& force, Mechanics& mechanics) {
    for (int k = 0; k < force.getNumAngles(); ++k) {
        std::array<int, 3> a{};
        double angle = 0, stiffness = 0;
        force.getAngleParameters(k, a[0], a[1], a[2], angle, stiffness);
        mechanics.bonded.angles.add(checked(a, mechanics), {angle, stiffness});
    }
}

void add_terms(const OpenMM::PeriodicTorsionForce& force, Mechanics& mechanics) {
    std::map<std::array<uint32_t, 4>, std::array<double, 2 * torsion_orders>> series;
    for (int k = 0; k < force.getNumTorsions(); ++k) {
        std::array<int, 4> a{};
        int order = 0;
        double phase = 0, height = 0;
        force.getTorsionParameters(k, a[0], a[1], a[2], a[3], order, phase, height);
        if (height == 0 || order < 1 || std::cmp_greater(order, torsion_orders)) continue;
        auto& terms = series[checked(a, mechanics)];
        terms[2 * order - 2] += height * std::cos(phase);
        terms[2 * order - 1] += height * std::sin(phase);
    }
    for (const auto& [atoms, terms] : series) mechanics.bonded.torsions.add(atoms, terms);
}

/// 1-4 Lennard-Jones terms are as stiff as an angle. 1-4 charges stay in the slow force, where solvent screens them.
void add_terms(const OpenMM::NonbondedForce& force, Mechanics& mechanics) {
    for (int k = 0; k < force.getNumExceptions(); ++k) {
        std::array<int, 2> a{};
        double charges = 0, sigma = 0, epsilon = 0;
        force.getExceptionParameters(k, a[0], a[1], charges, sigma, epsilon);
        if (epsilon != 0) mechanics.bonded.pairs.add(checked(a, mechanics), {sigma, epsilon});
    }
}

template <class... Known>
void add_known_terms(const OpenMM::Force& force, Mechanics& mechanics) {
    const auto add = [&](const auto* known) { known != nullptr ? add_terms(*known, mechanics) : void(); };
    (add(dynamic_cast<const Known*>(&force)), ...);
}

}  // namespace

Mechanics mechanics_of(const OpenMM::System& system) {
    Mechanics mechanics;
    mechanics.mass.resize(system.getNumParticles());
    for (int i = 0; i < system.getNumParticles(); ++i) mechanics.mass[i] = system.getParticleMass(i);
    for (int k = 0; k < system.getNumConstraints(); ++k) {
        std::array<int, 2> a{};
        double length = 0;
        system.getConstraintParameters(k, a[0], a[1], length);
        mechanics.constraints.push_back({checked(a, mechanics), length});
    }
    for (int k = 0; k < system.getNumForces(); ++k) {
        add_known_terms<OpenMM::HarmonicBondForce, OpenMM::HarmonicAngleForce, OpenMM::PeriodicTorsionForce,
                        OpenMM::NonbondedForce>(system.getForce(k), mechanics);
        if (class_of(system.getForce(k)) == "CMMotionRemover") mechanics.removes_momentum = true;
    }
    return mechanics;
}

}  // namespace mote
