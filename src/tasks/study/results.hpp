#pragma once

#include <set>

#include "tasks/study/confidence.hpp"
#include "tasks/study/ledger.hpp"
#include "tasks/study/study.hpp"

namespace mote::study {

/// A model on a dataset, with one seed or with all that have a result.
struct Result {
    const StudyModel* model;
    const StudyData* data;
    const Evaluation* evaluation;  ///< the one with the worst rollout
    JobState state;

    size_t seeds = 0, trajectories = 0, diverged = 0;  ///< no seeds: no result
    Confidence error{};
    double baseline = 0, particles = 0, steps_per_second = 0;
    std::optional<double> without_network{}, updates{};
    std::optional<double> reference{};  ///< the error at the reference point

    std::string worst_trajectory{};
    double worst_error = -1;
    std::set<std::string> warnings{};

    std::optional<double> ratio() const {
        return seeds > 0 && reference > 0 ? std::optional(error.mean / reference.value_or(1)) : std::nullopt;
    }
};

struct Results {
    std::vector<Result> by_seed, pooled;
};

/// They point into the study and the plan.
Results gather(const Study& study, const Plan& plan, const std::filesystem::path& folder,
               const std::vector<Standing>& standings);

}  // namespace mote::study
