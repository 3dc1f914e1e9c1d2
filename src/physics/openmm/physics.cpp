#include "physics/openmm/physics.hpp"

#include "physics/openmm/context.hpp"
#include "physics/openmm/system.hpp"

namespace mote {

Physics open_physics(const Molecule& molecule, const std::string& label, const std::string& platform) {
    const auto system = system_of(molecule, label);
    return {mechanics_of(*system), std::make_unique<SystemField>(system, PlatformChoice{platform}, label)};
}

}  // namespace mote
