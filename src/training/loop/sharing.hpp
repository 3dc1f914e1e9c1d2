#pragma once

#include "training/loop/checkpoint.hpp"
#include "training/loop/ranks.hpp"

// What ranks tell each other so that their copies of a run stay the same.
namespace mote {

/// Throws unless all ranks have the same data and settings, and are equally far.
void require_one_run(const Ranks& ranks, const Checkpoint& run, const std::filesystem::path& output);

/// Leaves the sum over all lanes of all ranks in the first gradient, and nothing in the others.
void share_gradients(const Ranks& ranks, const ParameterTable& table, Range own, std::span<Gradient> gradients);

/// Brings the episodes that other ranks have advanced up to date.
void share_episodes(const Ranks& ranks, std::span<Episode* const> batch, Range own);

}  // namespace mote
