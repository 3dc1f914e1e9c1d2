#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace mote::study {

struct Study;

/// One call of a verb. Its paths are absolute, or start from the study's folder.
struct Job {
    std::string name;
    std::vector<std::string> arguments;  ///< from the verb on
    size_t ranks = 1;
    std::vector<size_t> needs;  ///< earlier jobs
    std::vector<std::string> inputs;
    std::string output;                   ///< of `evaluate`: where its standard output goes
    std::string settings_file, settings;  ///< the scene or settings file to write for it, if any

    const std::string& verb() const { return arguments.front(); }
};

/// One model, trained with one seed, on one dataset.
struct Evaluation {
    size_t model, dataset, job;
    std::optional<size_t> seed, frames;
    std::string model_file, data_file;
};

struct Plan {
    std::vector<Job> jobs;  ///< each after those that it needs
    std::vector<Evaluation> evaluations;
};

/// Work that several points share is one job. Scenes that differ only in their length are simulated once.
Plan make_plan(const Study& study);

}  // namespace mote::study
