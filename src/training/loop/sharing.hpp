#pragma once

#include "training/loop/checkpoint.hpp"
#include "training/loop/ranks.hpp"

// The collective operations that keep the ranks' copies of a run identical.
namespace mote {

/// Throws unless all ranks have the same data and settings, and are at the same update.
void require_one_run(const Ranks& ranks, const Checkpoint& run, const std::filesystem::path& output);

/// Leaves the sum over all lanes of all ranks in the first gradient, and nothing in the others.
void allreduce_gradients(const Ranks& ranks, const ParameterTable& table, Range own, std::span<Gradient> gradients);

/// Brings the episodes that other ranks have advanced up to date.
void allgather_episodes(const Ranks& ranks, std::span<Episode* const> batch, Range own);

}  // namespace mote
