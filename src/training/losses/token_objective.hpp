#pragma once

#include "training/losses/objective.hpp"

namespace mote {

/// The loss of objective.hpp for pooled tokens, with r and dt those of each step. Every step draws a token size and a
/// length of its own. Taken after the constraints, it would let a particle be thrown at a wall for nothing.
class TokenObjective {
public:
    TokenObjective(const Model& model, const Recipe& recipe, Compute compute = {});
    ~TokenObjective();
    TokenObjective(TokenObjective&&) noexcept;

    /// Advances the episodes by one step, and returns the mean loss. It keeps its memory, so each thread needs its own.
    double evaluate(std::span<Episode* const> episodes, Random& random, Gradient& gradient);

private:
    struct SceneWork;

    const Model& model_;
    const Recipe& recipe_;
    Compute compute_;
    std::vector<std::unique_ptr<SceneWork>> scenes_;
};

}  // namespace mote
