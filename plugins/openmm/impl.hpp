#pragma once

#include <mote/LearnedIntegrator.h>
#include <openmm/Kernel.h>
#include <openmm/OpenMMException.h>
#include <openmm/System.h>

#include "core/error.hpp"
#include "memory.hpp"
#include "physics/openmm/context.hpp"
#include "physics/openmm/system_check.hpp"
#include "simulator/step/guarded_langevin.hpp"

namespace mote {

struct LearnedIntegrator::Impl {
    /// `bytes` is the content of a model file, and `name` names it in messages.
    Impl(std::string bytes, std::string name);

    /// Reads the Context's state, and whatever changed in it since the last step.
    void pull(int groups);
    void push(int steps);

    std::string bytes, name;
    Model model;
    SystemCheck check;
    Mechanics mechanics;
    GuardedLangevin dynamics;
    LangevinSettings settings;
    int seed = 0;

    ContextField field;
    OpenMM::Kernel unused_kernel;
    /// The System as the Context last loaded it. The caller may have changed its own since, for another Context.
    std::unique_ptr<OpenMM::System> system;
    SystemMatch match;
    bool system_changed = false;
    GlobalParameters parameters;
    Memory memory;
    std::vector<OpenMM::Vec3> buffer;
    Points seen;
};

/// Runs `body`, and turns mote's errors into the one kind that OpenMM's callers expect.
template <class Body>
auto with_openmm_errors(const Body& body) {
    try {
        return body();
    } catch (const Error& error) {
        throw OpenMM::OpenMMException("LearnedIntegrator: " + std::string(error.what()) + "\nhint: " + error.hint());
    }
}

}  // namespace mote
