#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "config/settings.hpp"
#include "core/rollout.hpp"

namespace mote {

/// One scene drawn from a scene file.
struct DrawnScene {
    Recording start;  ///< the scene and its frame 0
    size_t frames;
    StepperFactory solver;
    std::map<std::string, double> numbers;  ///< what each range gave
    std::map<std::string, std::string> words;
};

/// A TOML file that describes a family of scenes.
class SceneFile {
public:
    explicit SceneFile(const std::filesystem::path& path);
    explicit SceneFile(Settings settings, std::string label);

    /// How many trajectories the file asks for.
    size_t count() const;

    /// Depends on the seed and index alone. Draws again while bodies overlap or have too few or too many particles.
    DrawnScene draw(uint64_t seed, size_t index) const;

    static std::string trajectory_name(size_t index);

private:
    Settings settings_;
    std::string label_;
};

}  // namespace mote
