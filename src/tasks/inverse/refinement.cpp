#include "tasks/inverse/refinement.hpp"

#include <algorithm>

namespace mote {
namespace {

constexpr size_t iterations_per_round = 2;
constexpr double verified_enough = 0.25;  // spacings

/// Another goal, applied to positions that are offset by the solver's rollout minus the model's.
struct CorrectedGoal final : Goal {
    explicit CorrectedGoal(const Goal& goal) : goal(goal) {}

    double loss(size_t frame, std::span<const Vec3> position, std::span<Vec3> gradient) const override {
        std::vector<Vec3> corrected = solved[frame].position;
        for (size_t i = 0; i < corrected.size(); ++i) corrected[i] += position[i] - predicted[frame].position[i];
        return goal.loss(frame, corrected, gradient);
    }

    Tolerance tolerance() const override { return {goal.tolerance().residual, 0}; }

    const Goal& goal;
    Recording solved{"", {}}, predicted{"", {}};
};

}  // namespace

std::unique_ptr<Goal> corrected_goal(const DesignJob& job, const Candidate& candidate) {
    auto goal = std::make_unique<CorrectedGoal>(job.goal);
    job.run_solver(candidate, &goal->solved);
    job.run_model(candidate, &goal->predicted);
    return goal;
}

void refine(const DesignJob& job, size_t rounds, Design& design) {
    DesignSpace space = job.space;
    std::vector<double> values = design.estimate;
    for (size_t round = 0;; ++round) {
        const Candidate candidate(space, values);
        CorrectedGoal goal(job.goal);
        const double loss = job.run_solver(candidate, &goal.solved).loss;
        design.refinement.push_back(loss);
        const double least = std::ranges::min(design.refinement);
        if (loss == least) design.estimate = values;
        job.on_progress(static_cast<double>(round) / static_cast<double>(rounds), least);
        if (round == rounds || !std::isfinite(loss) || std::sqrt(loss) < verified_enough * candidate.scene().spacing)
            return;

        ++design.rollouts;
        if (job.run_model(candidate, &goal.predicted).rollout.diverged()) return;
        for (size_t k = 0; k < values.size(); ++k) space.variables[k].start = values[k];
        const Design next =
            search({space, goal, job.make_stepper, job.make_adjoint, 1, iterations_per_round, job.seed});
        design.rollouts += next.rollouts;
        design.gradients += next.gradients;
        if (std::exchange(values, next.estimate) == next.estimate) return;
    }
}

}  // namespace mote
