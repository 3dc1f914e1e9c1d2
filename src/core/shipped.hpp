#pragma once

#include <filesystem>
#include <string>
#include <vector>

// The models and scenes that come with mote. A bare name, such as sand, means one of them unless a file has that name.
namespace mote {

/// share/mote, found from the program or library that holds this code. Empty if it is missing.
std::filesystem::path shipped_folder();

std::vector<std::string> shipped_models();
std::vector<std::string> shipped_scenes();

/// The file that a user means. Any other path comes back as it is.
std::filesystem::path find_model(const std::filesystem::path& name);

/// Likewise. A folder means the scene.toml in it.
std::filesystem::path find_scene(const std::filesystem::path& name);

/// As `require_file`, with the nearest shipped one as the hint for a bare name.
void require_model_file(const std::filesystem::path& path);
void require_scene_file(const std::filesystem::path& path);

}  // namespace mote
