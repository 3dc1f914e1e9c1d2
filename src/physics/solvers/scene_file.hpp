#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>

#include "core/config/settings.hpp"
#include "core/rollout.hpp"
#include "physics/solvers/solid_settings.hpp"

namespace mote {

/// The obstacles of a drawn scene, and its solver for when they, or the scene's attributes, have been changed.
struct Stage {
    Obstacles obstacles;
    std::function<std::unique_ptr<Stepper>(const Scene&, const std::vector<Obstacle>&)> solver;
};

/// One scene drawn from a scene file.
struct DrawnScene {
    ScriptedStart start;
    size_t frames;
    StepperFactory solver;
    std::map<std::string, double> numbers;  ///< what each range gave
    std::map<std::string, std::string> words;
    std::shared_ptr<const Stage> stage{};  ///< null for a molecule
};

/// A TOML file that describes a family of scenes.
class SceneFile {
public:
    SceneFile(const std::filesystem::path& path, MeshReader read_mesh);
    SceneFile(Settings settings, std::string label, MeshReader read_mesh);

    /// How many trajectories the file asks for.
    size_t count() const;

    /// Depends on the seed and index alone. Rejects draws whose bodies overlap or have too few or too many particles.
    DrawnScene draw(uint64_t seed, size_t index, size_t first_attempt = 0);

    static std::string trajectory_name(size_t index);

private:
    size_t draw_variant(uint64_t seed, size_t index) const;

    /// The `[[body]]` or `[[obstacle]]` tables of the file and of one variant.
    std::vector<Settings> tables_of(const Settings& file, size_t variant, const char* key) const;

    /// Near the first body, if that is far from zero. It works on a copy of the draws, which leaves the scene's alone.
    WorldPoint choose_origin(Draws draws, size_t variant, const Scene& scene);

    /// The scene, or why these draws give none.
    std::variant<DrawnScene, std::string> try_draw(Draws& draws, size_t variant, const std::string& label);

    Settings settings_;
    std::string label_;
    SolidReader solids_;
    std::vector<double> weights_;  ///< of the variants
};

}  // namespace mote
