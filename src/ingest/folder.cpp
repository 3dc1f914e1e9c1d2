#include "ingest/folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "core/error.hpp"
#include "core/text.hpp"
#include "formats/npz.hpp"
#include "formats/own_formats.hpp"

namespace mote {
namespace {

namespace fs = std::filesystem;

/// What the start of a file shows.
struct Glance {
    const Format* format = nullptr;
    size_t frames = 0;  ///< up to 2
    size_t rows = 0;
    std::vector<int64_t> ids;  ///< sorted
    bool molecule = false, whole = false;
    int richness = 0;
};

Glance glance_at(const Probe& probe, const Format& format, const ImportOptions& options) {
    const ReadOptions quiet{options.read.dt, options.read.columns};
    const std::unique_ptr<Source> source = format.open(probe, quiet);
    const RunFacts facts = source->next_run().value_or(RunFacts());
    Frame first, second;
    const size_t frames = source->next_frame(first) ? (source->next_frame(second) ? 2 : 1) : 0;
    std::ranges::sort(first.id);
    const int richness = (first.velocity.empty() ? 0 : 4) + (first.id.empty() ? 0 : 2) + (first.time ? 1 : 0);
    return {&format,
            frames,
            first.size(),
            std::move(first.id),
            facts.molecule != nullptr,
            holds_whole_runs(format.name) || !facts.name.empty(),
            richness};
}

bool disjoint(const Glance& a, const Glance& b) {
    const auto shared = [&](int64_t id) { return std::ranges::binary_search(b.ids, id); };
    return !a.ids.empty() && !b.ids.empty() && std::ranges::none_of(a.ids, shared);
}

bool named_like(const Series& series, const char* pattern) {
    return std::regex_search(lower_case(series.name()), std::regex(pattern));
}

constexpr const char* arcsim_frame = R"(^\d+_\d+\.obj$)";

// Readers look these up by themselves, or they are plainly no frames.
constexpr const char* side_files = R"(\.(json|ya?ml|toml|py|sh|md|log|png|jpg)$|^log\.|^(train|validation)\.txt$)";

struct Candidate : Series {
    Glance glance;

    bool of_frames() const { return files.size() > 1 && glance.frames == 1 && !glance.whole; }
    bool moves() const { return files.size() > 1 || glance.frames > 1 || glance.whole; }
};

class Sorter {
public:
    Sorter(bool listed, const ImportOptions& options) : listed_(listed), options_(options) {}

    Folder sort(const std::vector<fs::path>& files) {
        for (const Series& group : group_by_name(files)) consider(group);
        if (listed_) join_lone_frames(files);
        take_walls();
        take_chosen();
        take_structure();
        if (!listed_) drop_incidental();
        std::vector<Unread> doubtful = settle_failures();
        return {inputs(), std::ranges::any_of(runs_, &Candidate::moves), std::move(doubtful)};
    }

private:
    Glance glance(const fs::path& file) const {
        const Probe probe(file);
        return glance_at(probe, require_format(probe), options_);
    }

    /// Whether a group's second file holds more of its first frame: another of ARCSim's cloths, or another rank.
    bool is_other_part(const Series& group, const Glance& first) const {
        const std::string frame = group.name().substr(0, group.name().find('_') + 1);
        if (named_like(group, arcsim_frame) && first.ids.empty())
            return group.files[1].filename().string().starts_with(frame);
        return !first.ids.empty() && disjoint(first, glance(group.files[1]));
    }

    void consider(const Series& group) {
        const Format* format = nullptr;
        try {
            const Probe probe(group.files[0]);
            format = listed_ ? &require_format(probe) : find_format(probe);
            if (format == nullptr) return named_like(group, side_files) ? void() : pass_over(group, "no known format");
            const Glance first = glance_at(probe, *format, options_);
            const bool parts_last = group.files.size() > 1 && is_other_part(group, first);
            for (Series& series : split_by_number(group, parts_last)) {
                Glance own = series.files[0] == group.files[0] ? first : glance(series.files[0]);
                runs_.push_back({std::move(series), std::move(own)});
            }
        } catch (const Error& error) {
            const bool table = format != nullptr && format->often_incidental && group.files.size() == 1;
            if (listed_ && !table) throw;
            failures_.push_back({error, group.files[0], table});
        }
    }

    void pass_over(const Series& series, const char* reason) const {
        options_.read.note(fmt::format("{}{} passed over: {}", series.name(),
                                       series.files.size() > 1 ? " and its series are" : " is", reason));
    }

    template <class Test>
    void drop(const Test& test, const char* reason) {
        if (std::ranges::all_of(runs_, test)) return;
        for (const Candidate& run : runs_) {
            if (test(run)) pass_over(run, reason);
        }
        std::erase_if(runs_, test);
    }

    /// Frames whose names hold no order come in the order given.
    void join_lone_frames(const std::vector<fs::path>& files) {
        const auto alike = [&](const Candidate& run) {
            return !run.moves() && run.glance.format == runs_[0].glance.format &&
                   run.glance.rows == runs_[0].glance.rows;
        };
        if (runs_.size() < 2 || !std::ranges::all_of(runs_, alike)) return;
        runs_.resize(1);
        static_cast<Series&>(runs_[0]) = {files};
        options_.read.note("the names of the frames hold no number: taking them in the order given");
    }

    void take_walls() {
        const auto is_wall = [&](const Candidate& run) {
            return !run.glance.whole && named_like(run, "bound|wall|obstacle|^obs") && !chosen(run);
        };
        if (std::ranges::all_of(runs_,
                                [&](const Candidate& run) { return is_wall(run) || (!listed_ && !run.moves()); }))
            return;
        for (const Candidate& run : runs_) {
            if (is_wall(run) && options_.boundary.empty()) walls_.push_back(run);
        }
        std::erase_if(runs_, is_wall);
    }

    bool chosen(const Candidate& run) const {
        return std::ranges::any_of(options_.series,
                                   [&](const std::string& start) { return run.name().starts_with(start); });
    }

    void take_chosen() {
        if (options_.series.empty()) return;
        std::erase_if(runs_,
                      [&](const Candidate& run) { return !chosen(run) && (run.moves() || !run.glance.molecule); });
        if (std::ranges::none_of(runs_, [&](const Candidate& run) { return chosen(run); })) runs_.clear();
    }

    void take_structure() {
        const auto is_structure = [](const Candidate& run) { return run.glance.molecule && !run.moves(); };
        const auto lacks_one = [](const Candidate& run) { return run.moves() && !run.glance.molecule; };
        const auto trajectory = std::ranges::find_if(runs_, lacks_one);
        if (trajectory == runs_.end() || !options_.topology.empty()) return;
        const auto structure = std::ranges::find_if(runs_, [&](const Candidate& run) {
            return is_structure(run) && (run.glance.rows == trajectory->glance.rows || run.glance.frames == 0);
        });
        if (structure == runs_.end()) return;
        structure_ = structure->files[0];
        runs_.erase(structure);
    }

    void drop_incidental() {
        drop([](const Candidate& run) { return !run.moves(); }, "a lone frame beside a run");
        drop([](const Candidate& run) { return run.glance.format->often_incidental && !run.glance.molecule; },
             "not like the frames beside it");
        if (options_.series.empty() && std::ranges::any_of(runs_, [](const Candidate& run) {
                return named_like(run, R"(^geometry.*\.p?vtp$)");
            })) {
            drop([](const Candidate& run) { return !named_like(run, "^geometry"); },
                 "CB-Geo's particles are read from 'geometry'");
        }
        const auto rank = [](const Candidate& run) { return std::pair(run.glance.richness, run.name()); };
        std::map<std::string, std::pair<int, std::string>> best;
        for (const Candidate& run : runs_)
            best[stem_of(run.files[0])] = std::max(best[stem_of(run.files[0])], rank(run));
        drop([&](const Candidate& run) { return rank(run) != best[stem_of(run.files[0])]; },
             "the same name in another format is read");
    }

    /// A file that cannot be read may be a table of results, or a solver's own format, beside the frames. If it is like
    /// the files that are read, a run would be lost.
    std::vector<Unread> settle_failures() const {
        std::vector<Unread> doubtful;
        for (const auto& [error, file, table] : failures_) {
            const auto explains = [&](const Candidate& run) {
                return (table && run.of_frames()) ||
                       (!listed_ && run.moves() && run.files[0].extension() != file.extension());
            };
            if (std::ranges::any_of(runs_, explains)) {
                (table ? options_.read.note : options_.read.warn)(fmt::format("passed over: {}", error.what()));
            } else if (table && !listed_ && std::ranges::none_of(runs_, &Candidate::moves)) {
                doubtful.push_back({error, file, table});
            } else {
                throw Error(error);
            }
        }
        return doubtful;
    }

    /// Those whose names start most like the run's.
    std::vector<Series> walls_of(const Candidate& run) const {
        const auto shared = [&](const Series& wall, const Candidate& other) {
            const std::string a = wall.name(), b = other.name();
            return std::ranges::mismatch(a, b).in1 - a.begin();
        };
        std::vector<Series> own;
        for (const Series& wall : walls_) {
            const auto nearer = [&](const Candidate& other) { return shared(wall, other) > shared(wall, run); };
            if (std::ranges::none_of(runs_, nearer)) own.push_back(wall);
        }
        return own;
    }

    /// Whether the series share out one pool of ids.
    bool are_ranks() const {
        const auto apart = [&](const Candidate& run) { return disjoint(run.glance, runs_[0].glance); };
        return runs_.size() > 1 && std::ranges::all_of(std::span(runs_).subspan(1), apart);
    }

    /// Whether the user, or a solver's way of naming them, makes the series parts of one scene.
    bool are_phases() const {
        const auto is_phase = [](const Candidate& run) {
            return run.of_frames() && (named_like(run, arcsim_frame) ||
                                       named_like(run, R"(^particledata_|^(fluid|solid|structure|phase)_?\d+[_.])"));
        };
        return runs_.size() > 1 && (options_.series.size() > 1 || std::ranges::all_of(runs_, is_phase));
    }

    std::vector<Input> inputs() const {
        std::vector<std::string> names(runs_.size());
        std::ranges::transform(runs_, names.begin(), &Series::name);
        if (const bool ranks = are_ranks(); ranks || are_phases()) {
            options_.read.note(
                fmt::format("joining {} and their series as parts of one scene", fmt::join(names, ", ")));
            return {{{runs_.begin(), runs_.end()}, ranks, walls_, structure_}};
        }
        if (std::ranges::count_if(runs_, &Candidate::of_frames) > 1) {
            options_.read.warn(
                fmt::format("the series {} and {} are taken as separate runs; if they are parts of one scene, name "
                            "each with --series",
                            names[0], names[1]));
        }
        std::vector<Input> all;
        all.reserve(runs_.size());
        for (const Candidate& run : runs_) {
            all.push_back({{run},
                           false,
                           walls_of(run),
                           run.glance.molecule ? "" : structure_,
                           run.glance.format->name == dataset_source_format().name});
        }
        return all;
    }

    bool listed_;
    const ImportOptions& options_;
    std::vector<Candidate> runs_;
    std::vector<Series> walls_;
    fs::path structure_;
    std::vector<Unread> failures_;
};

}  // namespace

Folder sort_folder(const std::vector<fs::path>& files, bool listed, const ImportOptions& options) {
    if (listed && (files.size() == 1 || std::ranges::all_of(files, looks_like_npz))) {  // those hold whole runs
        Series all{files};
        std::ranges::sort(all.files, natural_less, [](const fs::path& file) { return file.string(); });
        return {{{{all}}}, true};
    }
    return Sorter(listed, options).sort(files);
}

}  // namespace mote
