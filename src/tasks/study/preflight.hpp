#pragma once

#include <functional>

#include "core/scene.hpp"
#include "tasks/study/study.hpp"

namespace mote::study {

/// What can be known of a trajectory without simulating it.
struct Preview {
    Scene scene;
    size_t frames;
};

/// The verbs' own readers. They throw as the verbs would.
struct Readers {
    /// Some of the scenes that `generate` would draw.
    std::function<std::vector<Preview>(const Settings& file, const std::string& label, const StudyData&)> draw;
    std::function<void(const Settings& file, bool molecular)> read_recipe;
};

/// Throws for a bad scene file, settings file, dataset or model, and for a model that does not fit a dataset, whether
/// or not either exists yet.
void preflight(const Study& study, const Readers& readers);

}  // namespace mote::study
