#pragma once

#include <string>
#include <vector>

namespace mote {

/// The names of OpenMM's platforms. It loads their plugins first, if the program has not.
std::vector<std::string> openmm_platforms();

std::string openmm_version();

}  // namespace mote
