#include "core/shipped.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>

#include "core/error.hpp"

namespace mote {
namespace fs = std::filesystem;
namespace {

fs::path own_binary() {
    static const char anchor = 0;
    Dl_info ignored{};
    link_map* loaded = nullptr;
    dladdr1(&anchor, &ignored, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP);
    std::error_code missing;
    return fs::canonical(loaded != nullptr && *loaded->l_name != '\0' ? loaded->l_name : "/proc/self/exe", missing);
}

bool is_file(const fs::path& path) {
    std::error_code missing;
    return fs::is_regular_file(path, missing);
}

bool is_bare(const fs::path& name) { return !name.empty() && !name.has_parent_path() && !name.has_extension(); }

fs::path model_named(const fs::path& name) { return shipped_folder() / "data/models" / name += ".safetensors"; }
fs::path scene_named(const fs::path& name) { return shipped_folder() / "workflows" / name / "scene.toml"; }

void require_named(const fs::path& path, const char* kind, std::vector<std::string> (*names)()) {
    if (std::error_code missing; is_bare(path) && !fs::exists(path, missing)) {
        throw Error(
            Fault::input,
            fmt::format("{0}: expected a {1} file or the name of a shipped {1}, found neither", path.string(), kind),
            suggest(path.string(), names()));
    }
    require_file(path);
}

}  // namespace

fs::path shipped_folder() {
    static const fs::path found = [] {
        std::error_code missing;
        for (fs::path folder = own_binary().parent_path(); folder.has_relative_path();) {
            folder = folder.parent_path();
            if (fs::is_directory(folder / "share/mote/data", missing)) return folder / "share/mote";
        }
        return fs::path();
    }();
    return found;
}

std::vector<std::string> shipped_models() {
    std::vector<std::string> names;
    std::error_code missing;
    if (shipped_folder().empty()) return names;
    for (const fs::directory_entry& entry : fs::directory_iterator(shipped_folder() / "data/models", missing)) {
        const fs::path& file = entry.path();
        if (file.extension() == ".safetensors") names.push_back(file.stem().string());
    }
    std::ranges::sort(names);
    return names;
}

std::vector<std::string> shipped_scenes() {
    std::vector<std::string> names = shipped_models();
    std::erase_if(names, [](const std::string& name) { return !is_file(scene_named(name)); });
    return names;
}

fs::path find_model(const fs::path& name) {
    const bool shipped = is_bare(name) && !is_file(name) && std::ranges::count(shipped_models(), name.string()) > 0;
    return shipped ? model_named(name) : name;
}

fs::path find_scene(const fs::path& name) {
    if (name.empty() || is_file(name)) return name;
    if (is_file(name / "scene.toml")) return name / "scene.toml";
    return std::ranges::count(shipped_scenes(), name.string()) > 0 ? scene_named(name) : name;
}

void require_model_file(const fs::path& path) { require_named(path, "model", shipped_models); }
void require_scene_file(const fs::path& path) { require_named(path, "scene", shipped_scenes); }

}  // namespace mote
