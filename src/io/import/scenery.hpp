#pragma once

#include "io/import/survey.hpp"

// Telling walls from runs.
namespace mote {

bool is_named_as_wall(const std::string& name);

/// Whether its folder is named so.
bool lies_among_walls(const Series& series);

/// Whether `--series` names it.
bool is_chosen(const Series& series, const ImportOptions& options);

/// Whether it would be taken for a wall even with no particles beside it: a series that stands still, or one that keeps
/// its shape and has the name or the format of a wall.
bool looks_like_wall(const RunCandidate& run);

/// Takes the walls out of the survey's runs, and passes over contacts and whatever else only goes with particles.
std::vector<Series> take_walls(FolderSurvey& survey, const ImportOptions& options);

/// Adds each wall to the inputs of the runs whose names are most like its own.
void assign_walls(std::span<const Series> walls, std::span<RunCandidate> runs);

/// Throws where only walls can be read, in one folder or in all, and the particles seem to be what cannot.
void require_particles(std::span<const FolderSurvey> surveys, const ImportOptions& options);

}  // namespace mote
