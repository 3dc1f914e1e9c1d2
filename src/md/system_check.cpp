#include "md/system_check.hpp"

#include <fmt/format.h>
#include <openmm/Force.h>
#include <openmm/serialization/XmlSerializer.h>

#include "core/error.hpp"
#include "core/random.hpp"
#include "md/context.hpp"

namespace mote {
namespace {

constexpr const char* same_build = "build the System as for the model, or train a model for this one";

bool same_role(const std::string& a, const std::string& b) {
    const auto is_solvent = [](const std::string& name) { return name == "GBSAOBCForce" || name == "CustomGBForce"; };
    return a == b || (is_solvent(a) && is_solvent(b));
}

/// Force fields round the masses of the elements differently.
bool close(double a, double b) { return std::abs(a - b) <= 5e-4 * std::abs(b); }

std::map<Edge, double> lengths_of(const Mechanics& mechanics) {
    std::map<Edge, double> lengths;
    for (const Constraint& constraint : mechanics.constraints) {
        const auto [low, high] = std::ranges::minmax(constraint.atoms);
        lengths[{low, high}] = constraint.length;
    }
    return lengths;
}

}  // namespace

SystemCheck::SystemCheck(const Molecule& molecule, std::string owner) : molecule_(molecule), owner_(std::move(owner)) {
    Random random{0x960be};
    probes_[0] = to_points(molecule.structure);
    for (double& value : probes_[0].reshaped()) value += random.uniform(-0.005, 0.005);  // so that no term is at rest
    probes_[1] = 4 * probes_[0];
    const auto system = system_of(molecule, owner_);
    mechanics_ = mechanics_of(*system);
    for (int k = 0; k < system->getNumForces(); ++k) {
        Effect effect = effect_of(system->getForce(k), owner_);
        if (effect.acts() || !effect.parameters.empty()) effects_.push_back(std::move(effect));
    }
}

SystemCheck::Effect SystemCheck::effect_of(const OpenMM::Force& force, const std::string& label) const {
    const auto alone = std::make_shared<OpenMM::System>();
    for (const double mass : mechanics_.mass) alone->addParticle(mass);
    alone->addForce(OpenMM::XmlSerializer::clone(force));
    SystemField field(alone, {"Reference"}, label);
    Effect effect{class_of(force), {}, field.context().getParameters()};
    for (size_t k = 0; k < probes_.size(); ++k) field.evaluate(probes_[k], effect.at[k].force, &effect.at[k].potential);
    return effect;
}

void SystemCheck::refuse(const std::string& place, const std::string& expected, const std::string& found,
                         const std::string& hint) const {
    throw Error(Fault::input, fmt::format("{}: expected {}, as in {}, found {}", place, expected, owner_, found), hint);
}

void SystemCheck::require_masses(const Mechanics& given, const std::string& label) const {
    const Eigen::VectorXd& mass = mechanics_.mass;
    if (given.size() != mass.size()) {
        refuse(label, fmt::format("{} atoms", mass.size()), std::to_string(given.size()),
               "a model knows one molecule; train one for this molecule");
    }
    const auto [ours, theirs] = std::ranges::mismatch(mass, given.mass, close);
    if (ours == mass.end()) return;
    const auto atom = static_cast<size_t>(ours - mass.begin());
    std::string hint = same_build;
    const auto hydrogen = std::ranges::find(molecule_.atoms, "H", &Atom::element) - molecule_.atoms.begin();
    if (std::is_permutation(mass.begin(), mass.end(), given.mass.begin(), close)) {
        hint = "the atoms are in another order; start from the structure that the model was trained on";
    } else if (hydrogen < std::ssize(molecule_.atoms) && !close(mass[hydrogen], given.mass[hydrogen])) {
        hint = fmt::format("create the System with hydrogenMass={:.4g}*dalton", mass[hydrogen]);
    }
    refuse(fmt::format("{}: {}", label, molecule_.describe(atom)), fmt::format("a mass of {:.5g} Da", *ours),
           fmt::format("{:.5g}", *theirs), hint);
}

void SystemCheck::require_constraints(const Mechanics& given, const std::string& label) const {
    const std::map<Edge, double> ours = lengths_of(mechanics_), theirs = lengths_of(given);
    if (ours.size() != theirs.size()) {
        refuse(label, fmt::format("{} constraints", ours.size()), std::to_string(theirs.size()),
               "create the System with the same constraints option; 'mote prepare' uses HBonds by default");
    }
    for (const auto& [atoms, length] : ours) {
        const auto found = theirs.find(atoms);
        if (found != theirs.end() && close(found->second, length)) continue;
        refuse(fmt::format("{}: {} and {}", label, molecule_.describe(atoms[0]), molecule_.describe(atoms[1])),
               fmt::format("a constraint of {:.5g} nm", length),
               found == theirs.end() ? "none" : fmt::format("{:.5g}", found->second),
               "check the order of the atoms, and the force field");
    }
}

size_t SystemCheck::find_force(const Effect& wanted, const std::vector<const OpenMM::Force*>& forces,
                               const std::string& label) const {
    std::string found = "no such force";
    for (size_t k = 0; k < forces.size(); ++k) {
        if (!same_role(wanted.name, class_of(*forces[k]))) continue;
        const Effect effect = effect_of(*forces[k], label);
        Eigen::Index atom = 0;
        const auto agrees = [&](size_t probe) {
            const Points& force = wanted.at[probe].force;
            return (effect.at[probe].force - force).colwise().norm().maxCoeff(&atom) <=
                   2e-5 * force.colwise().norm().maxCoeff();
        };
        if (!agrees(0)) {
            found = fmt::format("a {} that gives {:.6g} and differs most at {}", effect.name, effect.at[0].potential,
                                molecule_.describe(static_cast<size_t>(atom)));
        } else if (!agrees(1)) {
            found = fmt::format("a {} that differs when the atoms are far apart, as with another cutoff", effect.name);
        } else {
            return k;
        }
    }
    refuse(label + ": force field",
           fmt::format("a {} that gives {:.6g} kJ/mol at a test conformation", wanted.name, wanted.at[0].potential),
           found,
           "use the model's force field, solvent, cutoff and order of atoms; add a restraint as a Force of its own");
}

SystemMatch SystemCheck::match(const OpenMM::System& system, const std::string& label) const {
    require_supported(system, label);
    const Mechanics given = mechanics_of(system);
    require_masses(given, label);
    require_constraints(given, label);

    SystemMatch match{{}, given.removes_momentum, 0};
    std::vector<const OpenMM::Force*> forces(static_cast<size_t>(system.getNumForces()));
    for (size_t k = 0; k < forces.size(); ++k) forces[k] = &system.getForce(static_cast<int>(k));
    for (const Effect& wanted : effects_) {
        const auto found = forces.begin() + static_cast<std::ptrdiff_t>(find_force(wanted, forces, label));
        match.groups |= 1U << static_cast<uint32_t>((*found)->getForceGroup());
        forces.erase(found);
    }
    for (const OpenMM::Force* force : forces) {
        const std::string name = class_of(*force);
        if (is_restraint(*force)) {
            match.restraints.push_back(name);
        } else if (name != "CMMotionRemover" && (name != "CMAPTorsionForce" || effect_of(*force, label).acts())) {
            refuse(label + ": force field", "no other forces than restraints", "an added " + name, same_build);
        }
    }
    return match;
}

void SystemCheck::require_parameters(const std::map<std::string, double>& parameters) const {
    for (const Effect& effect : effects_) {
        for (const auto& [name, value] : effect.parameters) {
            const auto found = parameters.find(name);
            if (found == parameters.end() || found->second == value) continue;
            refuse(fmt::format("the parameter '{}' of the {}", name, effect.name), fmt::format("{}", value),
                   fmt::format("{}", found->second), "it changes the force field; train a model for that value");
        }
    }
}

}  // namespace mote
