#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/rollout.hpp"
#include "learn/checkpoint.hpp"
#include "learn/recipe.hpp"

namespace mote {

/// The files of a run, all named after the model.
struct TrainFiles {
    explicit TrainFiles(const std::filesystem::path& output)
        : model(output), checkpoint(stem(output) += ".checkpoint"), log(stem(output) += ".log.csv") {}

    std::filesystem::path model, checkpoint, log;

private:
    static std::filesystem::path stem(std::filesystem::path path) {
        return path.extension() == ".safetensors" ? path.replace_extension() : path;
    }
};

struct TrainJob {
    std::vector<std::filesystem::path> data;
    std::filesystem::path output;

    std::optional<std::filesystem::path> config;
    std::optional<double> minutes;  ///< these three override the config
    std::optional<size_t> steps;
    std::optional<uint64_t> seed;

    /// Go on from the checkpoint, with its recipe. Settings given again must agree with it.
    bool resume = false;
    std::string command;  ///< recorded in the model

    /// The engine for validation rollouts.
    std::function<std::unique_ptr<Stepper>(const Model&, const Scene&)> make_stepper;
    std::function<void(const std::string&)> on_note = [](const std::string&) {};
    std::function<void(const Progress&, double loss)> on_update = [](const Progress&, double) {};
};

struct TrainResult {
    bool finished;  ///< false if a signal stopped it; there is then a checkpoint and no model
    Progress progress;
    size_t parameters;
    double baseline_error;  ///< of no interaction, on the validation trajectories
};

/// Trains until the budget is spent and writes the weights that did best on validation rollouts.
TrainResult train(const TrainJob& job);

}  // namespace mote
