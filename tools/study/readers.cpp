#include "readers.hpp"

#include "../scenes.hpp"
#include "core/interrupt.hpp"
#include "training/loop/recipe.hpp"

namespace mote {
namespace {

constexpr size_t most_draws = 20;

std::vector<study::Preview> draw(const Settings& file, const std::string& label, const study::StudyData& data) {
    const Scenes scenes(file, label);
    if (const MoleculeSampler* molecule = scenes.molecule()) return {{molecule->scene(), molecule->frames()}};
    std::vector<study::Preview> previews;
    for (size_t index = 0; index < std::min(data.count.value_or(scenes.count()), most_draws); ++index) {
        throw_if_interrupted();
        const DrawnScene drawn = scenes.draw(data.scene_seed(), index);
        previews.push_back({drawn.start.scene(), drawn.frames});
    }
    return previews;
}

}  // namespace

study::Readers readers_of_verbs() {
    return {draw, [](const Settings& file, bool molecular) { read_recipe(file, molecular); }};
}

}  // namespace mote
