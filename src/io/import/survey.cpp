#include "io/import/survey.hpp"

#include <algorithm>

#include "io/formats/solver/collection.hpp"
#include "io/import/scenery.hpp"
#include "io/import/side_output.hpp"

namespace mote {
namespace {

bool has_parts(const ListedFrames& listed) {
    return listed.multiblock || std::ranges::any_of(listed.parts, [](const auto& parts) { return parts.size() > 1; });
}

/// A series that does not meet `--column` is read without it only if it is no run.
RunCandidate candidate_for(const Series& series, const Probe& probe, const ReadOptions& options) {
    const bool named = is_named_as_wall(series.name()) || lies_among_walls(series);
    try {
        return {series, preview_of(series, probe, options, named), {{series}}};
    } catch (const Error& error) {
        if (error.fault() != Fault::usage || options.columns.empty()) throw;
        const SeriesPreview preview = preview_of(series, probe, options_for_walls(series.files[0], options), named);
        if (!named && !preview.surface && !preview.lines && preview.rows > 0) throw;
        return {series, preview, {{series}}};
    }
}

/// The series of each part in one list, or in a series of .vtm files.
std::vector<Series> parts_listed_in(const Series& lists, ListedFrames listed, const ReadOptions& options) {
    if (lists.files.size() > 1) {
        for (const fs::path& file : std::span(lists.files).subspan(1))
            std::ranges::move(listed_frames(Probe(file)).parts, std::back_inserter(listed.parts));
        return series_across(listed.parts,
                             listed.parts.size() == lists.files.size() ? lists.numbers : std::vector<double>());
    }
    std::vector<Series> parts = series_across(listed.parts, listed.times);
    const bool timed = !listed.times.empty() && are_times(listed.times, options);
    for (Series& part : parts) part.timed = timed;
    return parts;
}

/// Nothing where the list's own reader will do, since all its parts are particles.
std::optional<RunCandidate> scene_in(const Series& lists, const ListedFrames& listed, FolderSurvey& survey,
                                     const ImportOptions& options) {
    FolderSurvey scene{survey.folder, {}, true};
    for (const Series& part : parts_listed_in(lists, listed, options.read)) examine(scene, part, options);
    if (!scene.failures.empty()) throw Error(scene.failures[0].error);
    const size_t readable = scene.runs.size();
    ImportOptions unchosen = options;
    unchosen.series.clear();
    std::vector<Series> walls = take_walls(scene, unchosen);
    if (scene.runs.empty() || (!listed.multiblock && scene.runs.size() == readable && scene.passed.empty()))
        return std::nullopt;
    std::ranges::move(scene.passed, std::back_inserter(survey.passed));
    const auto has_alike_columns = [&](const RunCandidate& run) {
        return run.preview.richness() == scene.runs[0].preview.richness() && !run.preview.ids;
    };
    RunCandidate whole =
        joined(scene.runs, are_ranks(scene.runs, options.read) || std::ranges::all_of(scene.runs, has_alike_columns));
    static_cast<Series&>(whole) = lists;
    if (listed.parts.size() > 1) whole.preview.frames = 2;
    whole.input.walls = std::move(walls);
    whole.input.title = lists.stem();
    return whole;
}

void add_series(FolderSurvey& survey, const Series& series, const ImportOptions& options) {
    const Probe probe(series.files[0]);
    const ListedFrames listed = listed_frames(probe);
    if (!has_parts(listed)) return survey.runs.push_back(candidate_for(series, probe, options.read));
    if (listed.parts.size() > 1 && series.files.size() > 1) {  // each list is a run, or a stretch of one
        for (const fs::path& file : series.files) add_series(survey, {{file}}, options);
        return;
    }
    const std::optional<RunCandidate> scene = scene_in(series, listed, survey, options);
    survey.runs.push_back(scene ? *scene : candidate_for(series, probe, options.read));
}

/// ARCSim writes FRAME_CLOTH.obj, and SPlisHSPlasH rb_data_BODY_FRAME, for a body at rest only once.
std::optional<size_t> frame_place_in(const Series& group) {
    if (group.named_like(R"(^rb_data_\d+_\d+\.)")) return 1;
    const std::string frame = group.name().substr(0, group.name().find('_') + 1);
    const bool cloths = group.named_like(arcsim_frame) && group.files.size() > 1 &&
                        group.files[1].filename().string().starts_with(frame);
    return cloths ? std::optional<size_t>(0) : std::nullopt;
}

void add_group(FolderSurvey& survey, const Series& group, const ImportOptions& options) {
    const std::vector<std::vector<Ranks>> splits = splits_by_rank(group);
    const bool mercury = group.named_like(R"(\.data0$)");  // MercuryDPM appends the rank, and writes no ids
    for (const std::vector<Ranks>& runs : splits) {
        if (!(mercury && &runs == &splits.back()) && !share_out_ids(runs[0], options.read)) continue;
        for (const Ranks& ranks : runs) {
            RunCandidate run;
            for (size_t k = 0; k < ranks.size() && run.preview.rows == 0; ++k)
                run = candidate_for(ranks[k], Probe(ranks[k].files[0]), options.read);
            run.input.parts = ranks;
            if (runs.size() == 1 && run.of_frames())
                run.input.title = Series{{ranks.front().files.front(), ranks.back().files.back()}}.stem();
            survey.runs.push_back(std::move(run));
        }
        return;
    }
    for (const Series& series : split_by_number(group, frame_place_in(group))) add_series(survey, series, options);
}

/// Calls `add` unless the files are passed over, and keeps what it throws for later.
void screen(FolderSurvey& survey, const Series& series, const std::function<void()>& add) {
    const Format* format = nullptr;
    try {
        const Probe probe(series.files[0]);
        format = find_format(probe);
        if (const char* reason = side_output_in(probe)) return survey.passed.push_back({series, reason});
        if (!survey.listed && is_bookkeeping(series, format)) return;
        if (survey.listed || format != nullptr || probe.path.extension() == ".vtm") return add();
        survey.passed.push_back({series, "no known format"});
        survey.unknown.push_back(series);
    } catch (const Error& error) {
        const bool table = format != nullptr && format->often_incidental && series.files.size() == 1;
        if (error.fault() == Fault::interrupted || (survey.listed && !table && survey.files.size() != 1)) throw;
        survey.failures.push_back({error, series.files[0], table});
    }
}

}  // namespace

void examine(FolderSurvey& survey, const ImportOptions& options) {
    for (const Series& group : group_by_name(survey.files))
        screen(survey, group, [&] { add_group(survey, group, options); });
}

void examine(FolderSurvey& survey, const Series& series, const ImportOptions& options) {
    screen(survey, series, [&] { survey.runs.push_back(candidate_for(series, Probe(series.files[0]), options.read)); });
}

bool is_list_of_parts(const fs::path& file) {
    const fs::path ending = file.extension();
    return (ending == ".pvd" || ending == ".series" || ending == ".vtm") && has_parts(listed_frames(Probe(file)));
}

bool are_ranks(std::span<const RunCandidate> runs, const ReadOptions& options) {
    const auto is_named_as_rank = [&](const RunCandidate& run) {
        return !run.preview.ids && run.named_like(R"((rank|proc|processor)_?\d+[-_.])") &&
               without_numbers(run.name()) == without_numbers(runs[0].name());
    };
    return std::ranges::all_of(runs, is_named_as_rank) || share_out_ids(joined(runs, true).input.parts, options);
}

RunCandidate joined(std::span<const RunCandidate> runs, bool ranks) {
    RunCandidate whole = runs[0];
    whole.input = {};
    for (size_t phase = 0; phase < runs.size(); ++phase) {
        std::ranges::copy(runs[phase].input.parts, std::back_inserter(whole.input.parts));
        std::ranges::copy(runs[phase].input.walls, std::back_inserter(whole.input.walls));
        if (!ranks && runs.size() > 1) whole.input.phases.resize(whole.input.parts.size(), phase);
    }
    return whole;
}

}  // namespace mote
