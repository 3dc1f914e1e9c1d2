#include "io/import/folder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/formats/own_formats.hpp"
#include "io/import/scenery.hpp"

namespace mote {
namespace {

/// The fingerprints of the first two frames with particles.
std::vector<Fingerprint> first_fingerprints(const RunCandidate& run, const ReadOptions& options) {
    std::vector<Fingerprint> fingerprints;
    visit_quietly(run, options, [&](const SourcedFrame& sourced) {
        if (sourced.frame.size() > 0) fingerprints.push_back(fingerprint_of(sourced.frame));
        return fingerprints.size() < 2;
    });
    return fingerprints;
}

class Sorter {
public:
    Sorter(FolderSurvey survey, const ImportOptions& options)
        : survey_(std::move(survey)), runs_(survey_.runs), options_(options) {}

    Folder sort() {
        if (survey_.listed) join_lone_frames();
        walls_ = take_walls(survey_, options_);
        for (const auto& [series, reason] : survey_.passed) pass_over(series, reason);
        take_chosen();
        take_structure();
        if (!survey_.listed) drop_incidental();
        std::vector<Unread> doubtful = settle_failures();
        return {inputs(), std::ranges::any_of(runs_, &RunCandidate::moves), std::move(doubtful)};
    }

private:
    void pass_over(const Series& series, const char* reason) const {
        options_.read.note(fmt::format("{}{} passed over: {}", series.name(),
                                       series.files.size() > 1 ? " and its series are" : " is", reason));
    }

    template <class Test>
    void drop(const Test& test, const char* reason) {
        if (std::ranges::all_of(runs_, test)) return;
        std::vector<RunCandidate> kept;
        for (const RunCandidate& run : runs_) test(run) ? pass_over(run, reason) : kept.push_back(run);
        runs_ = std::move(kept);
    }

    /// Frames whose names hold no order come in the order given.
    void join_lone_frames() {
        const auto alike = [&](const RunCandidate& run) {
            return !run.moves() && run.input.parts.size() == 1 && run.preview.format == runs_[0].preview.format &&
                   run.preview.rows == runs_[0].preview.rows;
        };
        if (runs_.size() < 2 || !std::ranges::all_of(runs_, alike)) return;
        const auto is_read = [&](const fs::path& file) {
            return std::ranges::any_of(runs_, [&](const RunCandidate& run) { return run.files[0] == file; });
        };
        Series frames;
        std::ranges::copy_if(survey_.files, std::back_inserter(frames.files), is_read);
        runs_ = {{frames, runs_[0].preview, {{frames}}}};
        options_.read.note("the names of the frames hold no number: taking them in the order given");
    }

    bool chosen(const RunCandidate& run) const { return is_chosen(run, options_); }

    void take_chosen() {
        if (options_.series.empty()) return;
        std::erase_if(runs_,
                      [&](const RunCandidate& run) { return !chosen(run) && (run.moves() || !run.preview.molecule); });
        if (std::ranges::none_of(runs_, [&](const RunCandidate& run) { return chosen(run); })) runs_.clear();
    }

    void take_structure() {
        const auto is_structure = [](const RunCandidate& run) { return run.preview.molecule && !run.moves(); };
        const auto lacks_one = [](const RunCandidate& run) { return run.moves() && !run.preview.molecule; };
        const auto trajectory = std::ranges::find_if(runs_, lacks_one);
        if (trajectory == runs_.end() || !options_.topology.empty()) return;
        const auto structure = std::ranges::find_if(runs_, [&](const RunCandidate& run) {
            return is_structure(run) && (run.preview.rows == trajectory->preview.rows || run.preview.frames == 0);
        });
        if (structure == runs_.end()) return;
        structure_ = structure->files[0];
        runs_.erase(structure);
    }

    /// A series of tables beside nothing but meshes is kept, since those may be its walls.
    bool is_incidental(const RunCandidate& run) const {
        const auto is_surer = [&](const RunCandidate& other) {
            const bool may_be_walls = other.preview.surface && run.of_frames() &&
                                      !are_alike(other.preview.fingerprint, run.preview.fingerprint);
            return !may_be_walls && (!other.preview.format->often_incidental || other.preview.molecule);
        };
        return run.preview.format->often_incidental && !run.preview.molecule && std::ranges::any_of(runs_, is_surer);
    }

    /// A solver may write one run in two formats, under names that have nothing in common.
    void drop_second_formats() {
        const auto is_copy = [&](const RunCandidate& run) {
            return std::ranges::any_of(runs_, [&](const RunCandidate& other) {
                if (other.preview.format == run.preview.format || other.preview.rows != run.preview.rows ||
                    !are_alike(other.preview.fingerprint, run.preview.fingerprint) || run.preview.whole ||
                    preference(other) <= preference(run))
                    return false;
                const std::vector<Fingerprint> own = first_fingerprints(run, options_.read);
                return own.size() == 2 && std::ranges::equal(own, first_fingerprints(other, options_.read), are_alike);
            });
        };
        drop(is_copy, "the same frames in another format are read");
    }

    static std::pair<int, std::string> preference(const RunCandidate& run) {
        return {run.preview.richness(), run.name()};
    }

    void drop_incidental() {
        drop([](const RunCandidate& run) { return !run.moves(); }, "a lone frame beside a run");
        drop([&](const RunCandidate& run) { return is_incidental(run); }, "not like the frames beside it");
        if (options_.series.empty() && std::ranges::any_of(runs_, [](const RunCandidate& run) {
                return run.named_like(R"(^geometry.*\.p?vtp$)");
            })) {
            drop([](const RunCandidate& run) { return !run.named_like("^geometry"); },
                 "CB-Geo's particles are read from 'geometry'");
        }
        std::map<std::string, std::pair<int, std::string>> best;
        for (const RunCandidate& run : runs_)
            best[stem_of(run.files[0])] = std::max(best[stem_of(run.files[0])], preference(run));
        drop([&](const RunCandidate& run) { return preference(run) != best[stem_of(run.files[0])]; },
             "the same name in another format is read");
        drop_second_formats();
    }

    /// A file that cannot be read may be a table of results, or a solver's own format, beside the frames. If it is like
    /// the files that are read, a run would be lost.
    std::vector<Unread> settle_failures() const {
        std::vector<Unread> doubtful;
        for (const auto& [error, file, table] : survey_.failures) {
            const auto explains = [&](const RunCandidate& run) {
                // A mesh that deforms may yet be the wall of particles that cannot be read.
                if (run.preview.surface && !table && Series{{file}}.named_like(R"(dump|\d\.)") &&
                    stem_of(file) != stem_of(run.files[0]))
                    return false;
                return (table && run.of_frames()) ||
                       (!survey_.listed && run.moves() && run.files[0].extension() != file.extension());
            };
            if (std::ranges::any_of(runs_, explains)) {
                (table ? options_.read.note : options_.read.warn)(fmt::format("passed over: {}", error.what()));
            } else if (table && !survey_.listed && std::ranges::none_of(runs_, &RunCandidate::moves)) {
                doubtful.push_back({error, file, table});
            } else {
                throw Error(error);
            }
        }
        return doubtful;
    }

    /// Whether the user, or a solver's way of naming them, makes the series parts of one scene.
    bool are_phases() const {
        const auto is_phase = [](const RunCandidate& run) {
            return run.of_frames() && (run.named_like(arcsim_frame) ||
                                       run.named_like(R"(^particledata_|^(fluid|solid|structure|phase)_?\d+[_.])"));
        };
        return options_.series.size() > 1 || std::ranges::all_of(runs_, is_phase);
    }

    void warn_of_separate_runs() const {
        const auto mesh = std::ranges::find_if(runs_, [](const RunCandidate& run) { return run.preview.surface; });
        if (mesh != runs_.end() && mesh->moves() && std::ranges::any_of(runs_, &RunCandidate::is_particles)) {
            options_.read.warn(
                fmt::format("the mesh of {} is taken as a run of its own; if it is a wall, move its files "
                            "to a folder and name that with --boundary",
                            mesh->name()));
        } else if (std::ranges::count_if(runs_, &RunCandidate::of_frames) > 1) {
            options_.read.warn(
                fmt::format("the series {} and {} are taken as separate runs; if they are parts of one scene, name "
                            "each with --series",
                            runs_[0].name(), runs_[1].name()));
        }
    }

    std::vector<Input> inputs() {
        const bool ranks = runs_.size() > 1 && are_ranks(runs_, options_.read);
        if (ranks || (runs_.size() > 1 && are_phases())) runs_ = {joined(runs_, ranks)};
        warn_of_separate_runs();
        assign_walls(walls_, runs_);
        std::vector<Input> all;
        for (const RunCandidate& run : runs_) {
            Input& input = all.emplace_back(run.input);
            if (!run.preview.molecule) input.structure = structure_;
            input.dataset = run.preview.format->name == dataset_source_format().name;
            if (input.parts.size() < 2) continue;
            options_.read.note(fmt::format("joining the {} series from {} to {} as parts of one scene",
                                           input.parts.size(), input.parts.front().name(), input.parts.back().name()));
        }
        return all;
    }

    FolderSurvey survey_;
    std::vector<RunCandidate>& runs_;
    const ImportOptions& options_;
    std::vector<Series> walls_;
    fs::path structure_;
};

}  // namespace

Folder sort_folder(FolderSurvey survey, const ImportOptions& options) {
    if (!survey.as_given) return Sorter(std::move(survey), options).sort();
    Series all{survey.files};
    std::ranges::sort(all.files, natural_less, [](const fs::path& file) { return file.string(); });
    return {{{{all}}}, true};
}

}  // namespace mote
