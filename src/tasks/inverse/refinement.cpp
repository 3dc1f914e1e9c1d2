#include "tasks/inverse/refinement.hpp"

#include <algorithm>

namespace mote {
namespace {

constexpr size_t iterations_in_a_round = 2;
constexpr double verified_enough = 0.25;  // spacings

/// Another goal, seen through an offset for each particle and frame.
class CorrectedGoal final : public Goal {
public:
    CorrectedGoal(const Goal& goal, Recording solved, Recording predicted)
        : goal_(goal), solved_(std::move(solved)), predicted_(std::move(predicted)) {}

    double loss(size_t frame, std::span<const Vec3> position, std::span<Vec3> gradient) const override {
        std::vector<Vec3> corrected = solved_[frame].position;
        for (size_t i = 0; i < corrected.size(); ++i) corrected[i] += position[i] - predicted_[frame].position[i];
        return goal_.loss(frame, corrected, gradient);
    }

    Tolerance tolerance() const override { return {goal_.tolerance().residual, 0}; }

private:
    const Goal& goal_;
    Recording solved_, predicted_;
};

}  // namespace

std::unique_ptr<Goal> corrected_goal(const DesignJob& job, const Candidate& candidate) {
    Recording solved("", {}), predicted("", {});
    rollout(*candidate.make_solver(), candidate, job.space.frames, solved);
    rollout(*job.make_stepper(candidate.scene()), candidate, job.space.frames, predicted);
    return std::make_unique<CorrectedGoal>(job.goal, std::move(solved), std::move(predicted));
}

void refine(const DesignJob& job, size_t rounds, Design& design) {
    DesignSpace space = job.space;
    std::vector<double> values = design.estimate;
    for (size_t round = 0;; ++round) {
        const Candidate candidate(space, values);
        Recording solved("", {}), predicted("", {});
        const double loss = run_candidate(*candidate.make_solver(), candidate, job.goal, space.frames, &solved).loss;
        design.refinement.push_back(loss);
        const double least = std::ranges::min(design.refinement);
        if (loss == least) design.estimate = values;
        job.on_progress(static_cast<double>(round) / static_cast<double>(rounds), least);
        if (round == rounds || !std::isfinite(loss) || std::sqrt(loss) < verified_enough * candidate.scene().spacing)
            return;

        ++design.rollouts;
        if (run_candidate(*job.make_stepper(candidate.scene()), candidate, job.goal, space.frames, &predicted)
                .rollout.diverged())
            return;
        for (size_t k = 0; k < values.size(); ++k) space.variables[k].start = values[k];
        const CorrectedGoal goal(job.goal, std::move(solved), std::move(predicted));
        const Design next =
            search({space, goal, job.make_stepper, job.make_adjoint, 1, iterations_in_a_round, job.seed});
        design.rollouts += next.rollouts;
        design.gradients += next.gradients;
        if (std::exchange(values, next.estimate) == next.estimate) return;
    }
}

}  // namespace mote
