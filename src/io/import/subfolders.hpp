#pragma once

#include "io/import/survey.hpp"

// Runs that are spread over several folders.
namespace mote {

/// Makes one survey of folders that hold a frame each, if their names are times or steps, or with `--join`.
void join_frame_folders(std::vector<FolderSurvey>& surveys, const ImportOptions& options);

/// Moves the walls of a folder that holds nothing else to the nearest folder with particles.
void bring_walls_to_runs(std::vector<FolderSurvey>& surveys, const ImportOptions& options);

}  // namespace mote
