#include "physics/openmm/platforms.hpp"

#include <dlfcn.h>
#include <openmm/Platform.h>

#include <filesystem>
#include <utility>

namespace mote {
namespace {

/// OpenMM's built-in folder is that of the machine that built it; the plugins are beside the library.
std::filesystem::path plugin_folder() {
    if (const char* given = std::getenv("OPENMM_PLUGIN_DIR")) return given;
    Dl_info library{};
    dladdr(reinterpret_cast<const void*>(&OpenMM::Platform::getNumPlatforms), &library);
    return std::filesystem::path(library.dli_fname != nullptr ? library.dli_fname : "").parent_path() / "plugins";
}

}  // namespace

std::vector<std::string> openmm_platforms() {
    static bool loaded = false;
    if (!std::exchange(loaded, true) && OpenMM::Platform::getNumPlatforms() == 1) {
        OpenMM::Platform::loadPluginsFromDirectory(plugin_folder().string());
    }
    std::vector<std::string> names(static_cast<size_t>(OpenMM::Platform::getNumPlatforms()));
    for (int k = 0; std::string& name : names) name = OpenMM::Platform::getPlatform(k++).getName();
    return names;
}

std::string openmm_version() { return OpenMM::Platform::getOpenMMVersion(); }

}  // namespace mote
