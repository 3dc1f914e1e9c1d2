#include "io/import/inputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "io/formats/npz.hpp"
#include "io/formats/solver/collection.hpp"
#include "io/import/folder.hpp"
#include "io/import/scenery.hpp"
#include "io/import/series_reader.hpp"
#include "io/import/splits.hpp"
#include "io/import/subfolders.hpp"
#include "io/import/surroundings.hpp"

namespace mote {
namespace {

constexpr int deepest_folder = 6;

struct ByName {
    bool operator()(const fs::path& a, const fs::path& b) const { return natural_less(a.native(), b.native()); }
};
using Tree = std::map<fs::path, std::vector<fs::path>, ByName>;

fs::path normal(const fs::path& path) { return fs::absolute(path / "").lexically_normal().parent_path(); }

void gather(const fs::path& folder, int depth, Tree& tree) {
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(folder, error)) {
        const std::string name = entry.path().filename().string();
        if (name.starts_with('.') || name.starts_with("__")) continue;
        if (entry.is_regular_file(error)) tree[folder].push_back(entry.path());
        if (entry.is_directory(error) && depth < deepest_folder) gather(entry.path(), depth + 1, tree);
        error.clear();
    }
    if (error) refuse_input(folder, fmt::format("cannot be listed: {}", error.message()), "check its permissions");
}

/// Leaves out what a collection lists, and the files that options name.
void prune(Tree& tree, bool listed, const ImportOptions& options) {
    std::set<fs::path> taken;
    for (const auto& [folder, files] : tree) {
        for (const fs::path& named : {options.attribute_table, options.topology, options.boundary, options.poses}) {
            if (!named.empty() && !listed) taken.insert({normal(named), normal(folder / named)});
        }
        for (const fs::path& file : files) {
            const std::string ending = lower_case(file.extension().string());
            if (ending != ".pvd" && ending != ".series" && ending != ".vtm" && !ending.starts_with(".pvt")) continue;
            for (const fs::path& member : listed_files(Probe(file))) taken.insert(normal(member));
        }
    }
    const auto is_taken = [&](const fs::path& file) {
        std::error_code absent;
        return taken.contains(normal(file)) || fs::equivalent(file, options.output, absent);
    };
    for (auto& [folder, files] : tree) std::erase_if(files, is_taken);
    std::erase_if(tree, [](const auto& entry) { return entry.second.empty(); });
}

/// Listed files that hold whole runs, and a file that is listed alone, need no sorting.
FolderSurvey survey_of(const fs::path& folder, const std::vector<fs::path>& files, bool listed, bool alone,
                       const ImportOptions& options) {
    FolderSurvey survey{normal(folder.empty() ? "." : folder), files, listed};
    const bool single = listed && files.size() == 1;
    survey.as_given =
        (listed && std::ranges::all_of(files, looks_like_npz)) || (single && alone && !is_list_of_parts(files[0]));
    if (!survey.as_given) examine(survey, options);
    // 'check' goes on after a file that fails while it is read.
    if (single && !survey.failures.empty() && !is_list_of_parts(files[0])) return {survey.folder, files, true, true};
    return survey;
}

std::vector<Folder> sort_folders(const Tree& tree, bool listed, const ImportOptions& options) {
    std::vector<FolderSurvey> surveys;
    for (const auto& [path, files] : tree) {
        throw_if_interrupted();
        surveys.push_back(survey_of(path, files, listed, tree.size() == 1, options));
    }
    join_frame_folders(surveys, options);
    require_particles(surveys, options);
    bring_walls_to_runs(surveys, options);
    std::vector<Folder> folders;
    for (const FolderSurvey& survey : surveys) {
        Folder& folder = folders.emplace_back(sort_folder(survey, options));
        for (Input& input : folder.inputs) {
            input.folder = survey.folder;
            input.place = survey.folder.string();
            input.listed = listed;
            input.alone = folder.inputs.size() == 1;
        }
    }
    return folders;
}

/// Where some folders hold runs, a lone frame or a dataset in another is none.
std::vector<Input> runs_among(const std::vector<Folder>& folders, bool listed, const ImportOptions& options) {
    const auto is_foreign_run = [](const Folder& folder) {
        return folder.moves && !std::ranges::all_of(folder.inputs, &Input::dataset);
    };
    const bool any_moves = std::ranges::any_of(folders, &Folder::moves),
               any_foreign = std::ranges::any_of(folders, is_foreign_run);
    std::vector<Input> inputs;
    for (const Folder& folder : folders) {
        for (const Input& input : folder.inputs) {
            const bool lone = any_moves && !folder.moves, imported = any_foreign && input.dataset;
            if (listed || !(lone || imported)) {
                inputs.push_back(input);
            } else {
                options.read.note(fmt::format("{} is passed over: {} among a solver's runs",
                                              input.parts[0].files[0].string(), lone ? "a lone frame" : "a dataset"));
            }
        }
    }
    return inputs;
}

/// A table that cannot be read is a lost run if it is named like one that can, or if there is no other.
void settle_doubts(const std::vector<Folder>& folders, const std::vector<Input>& inputs, const ImportOptions& options) {
    for (const Folder& folder : folders) {
        for (const auto& [error, file, table] : folder.doubtful) {
            const auto alike = [&](const Input& input) {
                return input.parts[0].files[0].filename() == file.filename();
            };
            if (inputs.empty() || std::ranges::any_of(inputs, alike)) throw Error(error);
            options.read.warn(fmt::format("passed over: {}", error.what()));
        }
    }
}

std::vector<Input> inputs_of(Tree tree, bool listed, const ImportOptions& options) {
    prune(tree, listed, options);
    const std::vector<Folder> folders = sort_folders(tree, listed, options);
    std::vector<Input> inputs = runs_among(folders, listed, options);
    settle_doubts(folders, inputs, options);
    return inputs;
}

/// Names each input's folder from the one that holds them all, or from the one that was given if that is higher.
void shorten_places(std::vector<Input>& inputs, std::vector<fs::path> folders) {
    for (const Input& input : inputs) folders.emplace_back(input.place);
    fs::path root = normal(folders.front());
    for (const fs::path& folder : folders) {
        while (*normal(folder).lexically_relative(root).begin() == "..") root = root.parent_path();
    }
    for (Input& input : inputs)
        input.place = input.place == root ? "" : fs::path(input.place).lexically_relative(root).string();

    // A last folder that every run has, such as "output", tells none from another.
    const auto ends_alike = [&](const Input& input) {
        const fs::path place = input.place;
        return place.has_parent_path() && place.filename() == fs::path(inputs[0].place).filename() &&
               split_named_by(place.filename()).empty();
    };
    while (std::ranges::all_of(inputs, ends_alike)) {
        for (Input& input : inputs) input.place = fs::path(input.place).parent_path().string();
    }
}

}  // namespace

std::vector<Input> find_inputs(const std::vector<fs::path>& paths, const ImportOptions& options) {
    Tree listed, found;
    std::vector<fs::path> folders;
    std::set<fs::path> seen;
    for (const fs::path& path : paths) {
        if (!seen.insert(normal(path)).second) {
            options.read.note(fmt::format("{} is given twice and read once", path.string()));
        } else if (std::error_code absent; fs::is_directory(path, absent)) {
            gather(folders.emplace_back(path), 0, found);
        } else {
            require_file(path);
            listed[path.parent_path()].push_back(path);
        }
    }
    std::vector<Input> inputs = inputs_of(std::move(listed), true, options);
    std::ranges::move(inputs_of(std::move(found), false, options), std::back_inserter(inputs));
    if (inputs.empty()) {
        const std::string wanted = options.series.empty() ? "particle data in a known format"
                                                          : fmt::format("files whose names start with '{}'",
                                                                        fmt::join(options.series, "' or '"));
        refuse_input(paths.front(), fmt::format("expected {}, found none", wanted),
                     "'mote info FILE' says what is wrong with a file; docs/data.md lists the formats");
    }
    shorten_places(inputs, folders);
    return inputs;
}

ImportOptions options_for(const Input& input, ImportOptions options) {
    for (fs::path* path : {&options.boundary, &options.poses, &options.topology}) {
        const fs::path beside = fs::proximate(input.folder) / *path;
        if (!path->empty() && !fs::exists(*path) && (fs::exists(beside) || !input.place.empty())) *path = beside;
    }
    if (!input.structure.empty() && !options.rigid && !options.chain) {
        options.topology = input.structure;
        options.read.note(fmt::format("the atoms are named by {}", input.structure.filename().string()));
    }
    return options;
}

void add_given_walls(Input& input, const ImportOptions& options) {
    if (options.boundary.empty() || holds_fixed_walls(options.boundary)) {
        if (options.poses.empty()) return;
        throw Error(Fault::usage, "--poses: expected a mesh or points in --boundary to move, found none",
                    "give the tool's shape, such as --boundary tool.stl");
    }
    input.first_posed = input.walls.size();
    ImportOptions for_walls;
    for_walls.read = options.read;
    Tree tree;
    if (std::error_code absent; fs::is_directory(options.boundary, absent)) gather(options.boundary, 0, tree);
    if (!tree.empty()) for_walls.read = options_for_walls(std::ranges::min(tree.begin()->second), options.read);
    for (const Input& walls : find_inputs({options.boundary}, for_walls)) {
        std::ranges::copy(walls.parts, std::back_inserter(input.walls));
        std::ranges::copy(walls.walls, std::back_inserter(input.walls));
    }
}

}  // namespace mote
