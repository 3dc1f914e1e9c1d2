#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "training/loop/episode.hpp"
#include "training/loop/optimizer.hpp"

namespace mote {

/// How far a run has come.
struct Progress {
    size_t updates = 0, skipped = 0;  ///< an update is skipped when its gradient is not finite
    double fraction = 0;              ///< of the budget
    double seconds = 0, cpu_seconds = 0;
    size_t best_update = 0;
    double validation_seconds = 0;  ///< that the last one took
    double last_error = -1, best_error = -1;
    size_t best_diverged = 0;
    double loss_sum = 0;  ///< since the last row of the log
    size_t loss_count = 0;
    std::string log;
};

/// The model that a run was started from, if any.
struct Parent {
    std::string file, hash;
    double valid_error = 0;  ///< on this run's data
    double cpu_seconds = 0;  ///< of its training, with that of its own parents
};

/// All that a run needs to resume exactly. Random streams are keyed by the update, so none is stored.
struct Checkpoint {
    explicit Checkpoint(Model start) : model(std::move(start)), optimizer(model.table) {}

    Model model;
    Optimizer optimizer;
    std::vector<std::vector<float>> best_weights;  ///< empty before the first validation
    std::vector<Episode> episodes;
    Progress progress;
    double rate = 0;              ///< of the last update, for the log
    bool validation_due = false;  ///< the last update calls for one, which has not yet run to its end
    Recipe recipe;
    std::string data_hash;
    Parent parent;
};

inline constexpr const char* checkpoint_format = "mote-checkpoint";

/// JSON.
std::string describe(const Parent& parent);

void save_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint);
Checkpoint load_checkpoint(const std::filesystem::path& path);

}  // namespace mote
