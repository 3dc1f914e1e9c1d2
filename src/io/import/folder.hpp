#pragma once

#include "io/import/survey.hpp"

namespace mote {

struct Folder {
    std::vector<Input> inputs;
    bool moves = false;  ///< whether they have more than a frame each

    /// With no run beside them, only the other folders can tell whether these are runs.
    std::vector<Unread> doubtful{};
};

/// Tells, among the files of one folder, runs from their parts and walls, and from whatever else lies there.
/// Of files that were listed one by one, only a solver's side files are passed over.
Folder sort_folder(FolderSurvey survey, const ImportOptions& options);

}  // namespace mote
