#include "io/import/subfolders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "core/text.hpp"
#include "io/import/scenery.hpp"

namespace mote {
namespace {

bool is_time_or_step(const fs::path& folder) {
    static const std::regex form(
        R"(((t|ts|time|timestep|step|frame|it|iter|iteration|snap|snapshot|cycle|dump)[-_=. ]?)?/(_?[mu]?s)?)");
    return std::regex_match(without_numbers(folder.filename().string()), form);
}

bool has_number(const fs::path& folder) { return !numbers_in(folder.filename().string()).empty(); }

using FolderTest = bool (*)(const fs::path&);

/// The folder, or one above it, that stands for a frame. Empty if there is none.
fs::path frame_folder_of(fs::path folder, FolderTest is_frame) {
    constexpr int highest = 3;  // OpenFOAM has 0.01/lagrangian/cloud
    for (int level = 0; level < highest; ++level, folder = folder.parent_path()) {
        if (is_frame(folder)) return folder;
    }
    return {};
}

/// The surveys of the folders within one, by frame.
using Frames = std::map<fs::path, std::vector<FolderSurvey*>>;

bool hold_a_frame_each(const Frames& frames) {
    size_t filled = 0;
    for (const auto& [folder, surveys] : frames) {
        const auto moves = [](const FolderSurvey* survey) {
            return survey->as_given || std::ranges::any_of(survey->runs, &RunCandidate::moves);
        };
        if (std::ranges::any_of(surveys, moves)) return false;
        filled +=
            std::ranges::any_of(surveys, [](const FolderSurvey* survey) { return !survey->runs.empty(); }) ? 1 : 0;
    }
    return filled > 1;
}

/// Empties the surveys, and gives their files as series.
std::vector<Series> take_series(const Frames& frames) {
    std::vector<fs::path> folders = transformed(frames, &Frames::value_type::first);
    const auto name = [](const fs::path& folder) { return folder.filename().string(); };
    const auto number = [&](const fs::path& folder) { return numbers_in(name(folder)).back(); };
    const bool numbered = std::ranges::all_of(folders, has_number);
    std::ranges::sort(folders, natural_less, name);
    if (numbered) std::ranges::stable_sort(folders, {}, number);

    std::vector<std::vector<fs::path>> files;
    std::vector<double> numbers;
    for (const fs::path& folder : folders) {
        std::vector<fs::path>& own = files.emplace_back();
        for (FolderSurvey* survey : frames.at(folder)) {
            std::ranges::copy(survey->files, std::back_inserter(own));
            *survey = {survey->folder, {}, survey->listed};
        }
        std::ranges::sort(own, natural_less, [](const fs::path& file) { return file.string(); });
        if (numbered) numbers.push_back(number(folder));
    }
    return series_across(files, numbers);
}

bool has_run_of_particles(const FolderSurvey& survey) {
    return std::ranges::any_of(survey.runs, [](const RunCandidate& run) {
        return run.moves() && run.is_particles() && !looks_like_wall(run);
    });
}

/// The one that shares the longest path with the folder. Null if there is none, or several.
FolderSurvey* nearest_run(const fs::path& folder, const std::vector<FolderSurvey*>& runs) {
    const auto shared = [&](const FolderSurvey* run) {
        return std::distance(folder.begin(), std::ranges::mismatch(folder, run->folder).in1);
    };
    const auto nearest = std::ranges::max_element(runs, {}, shared);
    return nearest != runs.end() && std::ranges::count(runs, shared(*nearest), shared) == 1 ? *nearest : nullptr;
}

/// SPlisHSPlasH writes each format to a folder of its own.
void gather_splishsplash(std::vector<FolderSurvey>& surveys) {
    const auto is_export = [](const RunCandidate& run) { return run.named_like("^(particledata|rb_data)_"); };
    std::map<fs::path, FolderSurvey*> first_within;
    for (FolderSurvey& survey : surveys) {
        const fs::path name = survey.folder.filename();
        if (name != "vtk" && name != "partio" && name != "obj" && name != "ply") continue;
        if (survey.runs.empty() || !std::ranges::all_of(survey.runs, is_export)) continue;
        const auto [first, added] = first_within.try_emplace(survey.folder.parent_path(), &survey);
        if (added) continue;
        first->second->folder = survey.folder.parent_path();
        std::vector<RunCandidate>& runs = first->second->runs;
        for (const RunCandidate& run : std::exchange(survey.runs, {})) {
            const auto is_same_body = [&](const RunCandidate& other) {
                return run.preview.surface && stem_of(other.files[0]) == stem_of(run.files[0]);
            };
            if (std::ranges::none_of(runs, is_same_body)) runs.push_back(run);
        }
    }
}

void join_folders_like(FolderTest is_frame, std::vector<FolderSurvey>& surveys, const ImportOptions& options) {
    std::map<fs::path, Frames> within;
    for (FolderSurvey& survey : surveys) {
        const fs::path frame = frame_folder_of(survey.folder, is_frame);
        if (!frame.empty()) within[frame.parent_path()][frame].push_back(&survey);
    }
    std::vector<std::pair<FolderSurvey, std::vector<Series>>> found;
    for (const auto& [folder, frames] : within) {
        if (!hold_a_frame_each(frames)) continue;
        options.read.note("folders with one frame each are taken as the frames of one run");
        found.emplace_back(FolderSurvey{folder, {}, surveys[0].listed}, take_series(frames));
    }
    for (const auto& [empty, all] : found) {
        auto place = std::ranges::find(surveys, empty.folder, &FolderSurvey::folder);
        if (place == surveys.end() || place->as_given) {
            const auto comes_later = [&](const FolderSurvey& other) {
                return natural_less(empty.folder.native(), other.folder.native());
            };
            place = surveys.insert(std::ranges::find_if(surveys, comes_later), empty);
        }
        for (const Series& series : all) examine(*place, series, options);
    }
}

}  // namespace

void join_frame_folders(std::vector<FolderSurvey>& surveys, const ImportOptions& options) {
    join_folders_like(is_time_or_step, surveys, options);
    if (!options.join) return;
    join_folders_like(has_number, surveys, options);
    join_folders_like([](const fs::path&) { return true; }, surveys, options);
}

void bring_walls_to_runs(std::vector<FolderSurvey>& surveys, const ImportOptions& options) {
    gather_splishsplash(surveys);
    std::vector<FolderSurvey*> runs;
    for (FolderSurvey& survey : surveys) {
        if (has_run_of_particles(survey)) runs.push_back(&survey);
    }
    if (runs.empty()) return;
    const auto is_scenery = [&](const RunCandidate& run) {
        const bool shapes = run.preview.format->name == "STL" && !run.preview.rigid;
        return run.moves() && !is_chosen(run, options) && (looks_like_wall(run) || shapes);
    };
    for (FolderSurvey& survey : surveys) {
        if (!std::ranges::all_of(survey.runs, [&](const RunCandidate& run) { return !run.moves() || is_scenery(run); }))
            continue;
        for (const RunCandidate& wall : survey.runs) {
            if (!wall.moves()) continue;
            if (FolderSurvey* run = nearest_run(survey.folder, runs)) {
                run->runs.push_back(wall);
            } else if (options.boundary.empty()) {
                options.read.warn(
                    fmt::format("{} and its series are passed over: walls, but of which run is unclear; name their "
                                "folder with --boundary",
                                wall.files[0].string()));
            }
        }
        std::erase_if(survey.runs, is_scenery);
    }
}

}  // namespace mote
