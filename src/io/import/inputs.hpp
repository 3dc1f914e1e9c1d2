#pragma once

#include "io/import/options.hpp"
#include "io/import/series.hpp"

namespace mote {

/// The files of one scene: one run or, if they hold many frames each, perhaps several.
struct Input {
    std::vector<Series> parts;  ///< read side by side, as the rows of one frame

    /// For each part, the pool that it draws its ids from. Empty if there is only one, as among ranks.
    std::vector<size_t> phases{};
    std::vector<Series> walls{};
    std::filesystem::path structure{};  ///< one that lies beside a molecular trajectory
    bool dataset = false;               ///< whether it is one of mote's own
    std::string title{};                ///< the name of the list that the parts are taken from, if any

    std::filesystem::path folder{};
    std::string place{};  ///< that folder, from the one that was given
    bool listed = true;   ///< whether the files were given one by one
    bool alone = true;    ///< whether the folder has no other input

    size_t first_posed = SIZE_MAX;  ///< the walls from this one on follow `--poses`
};

/// Sorts files, folders and folders of runs into inputs, in the order of their names. Never empty.
std::vector<Input> find_inputs(const std::vector<std::filesystem::path>& paths, const ImportOptions& options);

/// The options as they apply to one input. A file that is not where an option says is looked for beside the run.
ImportOptions options_for(const Input& input, ImportOptions options);

/// Adds the frames or the mesh that `--boundary` names to the input's walls.
void add_given_walls(Input& input, const ImportOptions& options);

}  // namespace mote
