#include "io/import/scenery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>

#include "core/text.hpp"

namespace mote {
namespace {

/// The stem of a series, and its words and numbers: "run2Wall" has three.
struct Title {
    explicit Title(const Series& series) : stem(series.stem()) {
        static const std::regex word(R"([A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+)");
        for (std::sregex_iterator it(stem.begin(), stem.end(), word), end; it != end; ++it)
            words.insert(lower_case(it->str()));
    }

    /// The words that two share, and then the letters that both start with, unless those are too few to mean much.
    std::pair<ptrdiff_t, ptrdiff_t> likeness(const Title& other) const {
        const auto is_shared = [&](const std::string& word) { return other.words.contains(word); };
        const ptrdiff_t start = std::ranges::mismatch(stem, other.stem).in1 - stem.begin();
        return {std::ranges::count_if(words, is_shared), start > 2 ? start : 0};
    }

    std::string stem;
    std::set<std::string> words;
};

/// "wall1.stl" and "wall2.stl" are the parts of a geometry, not two frames of one mesh.
bool is_set_of_shapes(const RunCandidate& mesh, const RunCandidate& run) {
    if (!mesh.preview.surface || !mesh.of_frames() || !mesh.counts() || mesh.preview.still) return false;
    if (!run.of_frames()) return !mesh.preview.rigid && mesh.preview.format->name == "STL";
    return 2 * mesh.files.size() <= run.files.size() && (!mesh.preview.rigid || mesh.numbers[0] == 1);
}

/// A mesh that is written once has the number of the first frame, where the solver's input has none.
bool is_written_once(const RunCandidate& mesh, const RunCandidate& run) {
    const std::vector<double> numbers = numbers_in(stem_of(mesh.files[0]));
    return !numbers.empty() && (numbers.back() == 0 || (!run.numbers.empty() && numbers.back() == run.numbers[0]));
}

class WallFinder {
public:
    WallFinder(FolderSurvey& survey, const ImportOptions& options)
        : survey_(survey), options_(options), by_folder_(!std::ranges::all_of(survey.runs, lies_among_walls)) {
        const auto moving = std::ranges::find_if(survey.runs, &RunCandidate::moves);
        if (std::ranges::count_if(survey.runs, &RunCandidate::moves) < 2) return;
        shared_start_ = moving->name();
        for (const RunCandidate& run : survey.runs) {
            const std::string name = run.name();
            if (run.moves()) shared_start_.erase(std::ranges::mismatch(shared_start_, name).in1, shared_start_.end());
        }
    }

    std::vector<Series> take() {
        const std::vector<RunCandidate> all = survey_.runs;
        const RunCandidate* run = main_run(all);
        if (run == nullptr) return {};
        survey_.runs.clear();
        for (const RunCandidate& other : all) {
            if (&other == run || !take_as_scenery(other, *run)) survey_.runs.push_back(other);
        }
        return std::move(walls_);
    }

private:
    /// What all names start with, as in "wall_impact_grains" and "wall_impact_floor", tells nothing.
    bool has_wall_name(const RunCandidate& run) const {
        const std::string name = run.name();
        const bool shared = is_named_as_wall(shared_start_) && name.starts_with(shared_start_);
        return !run.preview.whole && (is_named_as_wall(shared ? name.substr(shared_start_.size()) : name) ||
                                      (by_folder_ && lies_among_walls(run)));
    }

    /// What the others would be the walls of: particles before a mesh, and a run before a lone frame.
    const RunCandidate* main_run(const std::vector<RunCandidate>& all) const {
        const bool only_walls_move =
            std::ranges::all_of(all, [](const RunCandidate& run) { return !run.moves() || looks_like_wall(run); });
        const auto claim = [&](const RunCandidate& run) {
            const bool chosen = is_chosen(run, options_), named = has_wall_name(run) && !chosen;
            const bool possible = run.preview.rows > 0 && (chosen || options_.series.empty()) &&
                                  (run.moves() || survey_.listed || (only_walls_move && run.is_particles())) &&
                                  !(named && (run.preview.surface || run.preview.still));
            return std::tuple(possible, !named, run.is_particles(), run.moves(), run.preview.richness(),
                              !run.preview.lines);
        };
        const auto best = std::ranges::max_element(all, {}, claim);
        return best != all.end() && std::get<0>(claim(*best)) ? &*best : nullptr;
    }

    bool pass(const Series& series, const char* reason) {
        survey_.passed.push_back({series, reason});
        return true;
    }

    bool add(const RunCandidate& wall, const RunCandidate& run, const char* reason) {
        if (!options_.boundary.empty()) return pass(wall, "--boundary gives the walls");
        options_.read.note(fmt::format("'{}' is taken as walls, {}", wall.stem(), reason));
        if (!is_set_of_shapes(wall, run)) {
            std::ranges::copy(wall.input.parts, std::back_inserter(walls_));
            return true;
        }
        for (const fs::path& file : wall.files) walls_.push_back({{file}});
        return true;
    }

    bool take_mesh(const RunCandidate& mesh, const RunCandidate& run) {
        const bool stl = mesh.preview.format->name == "STL";
        if (mesh.moves() ? is_set_of_shapes(mesh, run) : !survey_.listed && run.moves() && !is_written_once(mesh, run))
            return pass(mesh, "a mesh that is not written with the frames; if it is a wall, name it with --boundary");
        if (!run.moves() && !mesh.moves() && !survey_.listed && !is_written_once(mesh, run)) return false;
        if (mesh.preview.rigid) return add(mesh, run, "as a rigid mesh beside particles");
        if (is_chosen(mesh, options_)) return false;
        if (stl) return add(mesh, run, "as an STL mesh beside particles");
        return mesh.preview.remeshed && pass(mesh, "a surface with other triangles in each frame");
    }

    /// Contacts come and go, where the links of a rope stay.
    static bool are_contacts(const RunCandidate& other) {
        const SeriesPreview& preview = other.preview;
        if (preview.ids || preview.velocities || preview.surface) return false;
        if (!preview.lines) return other.named_like(R"((^|[-_.])contacts[-_.]?\d)");
        return preview.segments || preview.remeshed || other.named_like("contact|force");
    }

    bool take_as_scenery(const RunCandidate& other, const RunCandidate& run) {
        const bool chosen = is_chosen(other, options_);
        const bool empty = other.preview.rows == 0 && other.named_like(R"(\.p?vt[kpu]$)");
        if (empty && !looks_like_wall(run)) return pass(other, "no frame has a point");
        if (has_wall_name(other) && !chosen && !has_wall_name(run)) return add(other, run, "by its name");
        if (!run.is_particles()) return false;
        if (!chosen && are_contacts(other)) return pass(other, "contacts, not particles");
        const bool same_points =
            other.preview.rows == run.preview.rows && are_alike(other.preview.fingerprint, run.preview.fingerprint);
        return other.preview.surface && !same_points && take_mesh(other, run);
    }

    FolderSurvey& survey_;
    const ImportOptions& options_;
    bool by_folder_;  ///< whether the names of their folders tell the series apart
    std::string shared_start_;
    std::vector<Series> walls_;
};

void require_particles_in(std::span<const FolderSurvey> surveys, const ImportOptions& options) {
    const RunCandidate* wall = nullptr;
    for (const FolderSurvey& survey : surveys) {
        for (const RunCandidate& run : survey.runs) {
            const bool is_wall = !is_chosen(run, options) && (run.preview.rigid || is_named_as_wall(run.name()));
            if (run.moves() && run.preview.rows > 0 && !is_wall) return;
            if (run.moves() && is_wall) wall = &run;
        }
    }
    if (wall == nullptr) return;
    for (const FolderSurvey& survey : surveys) {
        for (const Unread& failure : survey.failures) {
            if (!failure.table || looks_like_wall(*wall)) throw Error(failure.error);
        }
        for (const Series& series : survey.unknown) {
            if (!series.named_like(R"(dump|particle|sphere|\.data$)") &&
                (series.files.size() == 1 || !looks_like_wall(*wall)))
                continue;
            refuse_input(
                series.files[0],
                fmt::format("expected the particles that go with the walls of {}, found no known format", wall->name()),
                fmt::format(
                    "docs/data.md lists the formats; if the walls are what you want as particles, pass --series {}",
                    wall->stem()));
        }
    }
}

}  // namespace

bool is_named_as_wall(const std::string& name) {
    static const std::regex words(R"(wall|obstacle|^obs|^rb_data_|bound)"), others("(re|un)bound");
    return std::regex_search(std::regex_replace(lower_case(name), others, "_"), words);
}

bool lies_among_walls(const Series& series) {
    static const std::regex names("walls?|boundary|boundaries|obstacles?");
    return std::regex_match(lower_case(series.files[0].parent_path().filename().string()), names);
}

bool is_chosen(const Series& series, const ImportOptions& options) {
    return std::ranges::any_of(options.series,
                               [&](const std::string& start) { return series.name().starts_with(start); });
}

bool looks_like_wall(const RunCandidate& run) {
    const SeriesPreview& preview = run.preview;
    const bool named = is_named_as_wall(run.name()) || lies_among_walls(run);
    if (!preview.surface) return preview.still && named;
    return preview.rigid &&
           (preview.still || preview.format->name == "STL" || named || run.named_like("mesh|facets|boxes"));
}

std::vector<Series> take_walls(FolderSurvey& survey, const ImportOptions& options) {
    return WallFinder(survey, options).take();
}

void assign_walls(std::span<const Series> walls, std::span<RunCandidate> runs) {
    const std::vector<Title> titles(runs.begin(), runs.end());
    for (const Series& wall : walls) {
        const Title own(wall);
        const auto likeness = [&](const Title& other) { return own.likeness(other); };
        const auto best = std::ranges::max_element(titles, {}, likeness);
        for (size_t k = 0; k < runs.size(); ++k) {
            if (likeness(titles[k]) == likeness(*best)) runs[k].input.walls.push_back(wall);
        }
    }
}

void require_particles(std::span<const FolderSurvey> surveys, const ImportOptions& options) {
    for (const FolderSurvey& survey : surveys) require_particles_in({&survey, 1}, options);
    require_particles_in(surveys, options);
}

}  // namespace mote
