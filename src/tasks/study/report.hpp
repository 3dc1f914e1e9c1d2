#pragma once

#include "core/rollout.hpp"
#include "tasks/study/results.hpp"

namespace mote {
struct Model;
}

namespace mote::study {

using NativeEngine = std::unique_ptr<Stepper> (*)(const Model&, const Scene&);

/// One HTML page that needs no other file and no network. The worst rollouts are run again, to be played.
std::string render_study(const Study& study, const std::vector<Result>& pooled, const std::filesystem::path& folder,
                         const std::vector<std::string>& problems, NativeEngine engine);

}  // namespace mote::study
