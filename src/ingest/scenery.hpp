#pragma once

#include "ingest/survey.hpp"

// Telling walls from runs.
namespace mote {

bool is_named_as_wall(const std::string& name);

/// Whether `--series` names it.
bool is_chosen(const Series& series, const ImportOptions& options);

/// Whether it would be taken for a wall even with no particles beside it: a series that stands still, or one that keeps
/// its shape and has the name or the format of a wall.
bool looks_like_wall(const RunCandidate& run);

/// Takes the walls out of the survey's runs, and passes over contacts and whatever else only goes with particles.
std::vector<Series> take_walls(FolderSurvey& survey, const ImportOptions& options);

/// Of the walls in a folder, those whose names are not more like another run's.
std::vector<Series> walls_of(const RunCandidate& run, std::span<const RunCandidate> runs,
                             std::span<const Series> walls);

/// Throws where only walls can be read, in one folder or in all, and the particles seem to be what cannot.
void require_particles(std::span<const FolderSurvey> surveys, const ImportOptions& options);

}  // namespace mote
