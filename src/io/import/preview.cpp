#include "io/import/preview.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/error.hpp"
#include "io/formats/own_formats.hpp"
#include "io/import/triangles.hpp"

namespace mote {
namespace {

/// From the last file that can be read. Of a file with many frames, the hundredth will do.
std::optional<Frame> late_frame(const Series& series, const ReadOptions& options) {
    constexpr size_t furthest = 100;
    std::optional<Frame> late;
    for (size_t file = series.files.size(); !late && file-- > 0;) {
        visit_quietly({{series.files[file]}}, options, [&](SourcedFrame& sourced) {
            late = std::move(sourced.frame);
            return sourced.index < furthest;
        });
    }
    return late;
}

void compare_ends(SeriesPreview& preview, const Frame& first, const Frame& last) {
    preview.remeshed = first.cells.faces.size() != last.cells.faces.size() ||
                       (preview.lines && first.cells.edges.size() != last.cells.edges.size());
    preview.still = !preview.remeshed && are_alike(preview.fingerprint, fingerprint_of(last));
    preview.rigid = preview.surface && !preview.remeshed && have_same_edges(first, last);
}

/// The files of the first frame that several ranks have one for.
Ranks first_shared_frame(const Ranks& ranks) {
    std::map<double, Ranks> frames;
    for (const Series& rank : ranks) {
        for (size_t k = 0; k < rank.files.size(); ++k) frames[rank.numbers[k]].push_back({{rank.files[k]}});
    }
    const auto shared = std::ranges::find_if(frames, [](const auto& frame) { return frame.second.size() > 1; });
    return shared == frames.end() ? Ranks() : shared->second;
}

/// Reads a frame of each rank. Nothing is decided while at most one of them has particles.
std::optional<bool> judge_next_frames(std::vector<SeriesReader>& readers, bool& any_filled) {
    std::unordered_set<int64_t> ids;
    std::optional<std::tuple<std::optional<int64_t>, std::optional<double>, std::optional<double>>> moment;
    size_t filled = 0, ended = 0;
    for (SeriesReader& reader : readers) {
        const std::optional<SourcedFrame> sourced = reader.next();
        if (!sourced) {
            ++ended;
            continue;
        }
        const Frame& frame = sourced->frame;
        const std::tuple own(frame.step, frame.time, sourced->number);
        if (!moment) moment = own;
        if (own != *moment || frame.id.size() != frame.size()) return false;
        if (std::ranges::any_of(frame.id, [&](int64_t id) { return ids.contains(id); })) return false;
        ids.insert(frame.id.begin(), frame.id.end());
        filled += frame.size() > 0 ? 1 : 0;
    }
    if (ended > 0) return any_filled && ended == readers.size();
    any_filled = any_filled || filled > 0;
    return filled > 1 ? std::optional(true) : std::nullopt;
}

}  // namespace

void visit_quietly(const Series& series, const ReadOptions& options, const std::function<bool(SourcedFrame&)>& visit) {
    const ReadOptions quiet = options.quiet();
    SeriesReader reader(series, quiet);
    try {
        for (auto sourced = reader.next(); sourced && visit(*sourced);) sourced = reader.next();
    } catch (const Error& error) {
        if (error.fault() == Fault::interrupted) throw;  // others are reported if the series is imported
    }
}

SeriesPreview preview_of(const Series& series, const Probe& probe, const ReadOptions& options, bool follow_points) {
    const ReadOptions quiet = options.quiet();
    SeriesPreview preview{&require_format(probe)};
    const std::unique_ptr<Source> source = preview.format->open(probe, quiet);
    const RunFacts facts = source->next_run().value_or(RunFacts());
    Frame first, second;
    preview.frames = source->next_frame(first) ? (source->next_frame(second) ? 2 : 1) : 0;
    if (preview.frames > 0 && first.size() == 0) {
        visit_quietly(series, options, [&](SourcedFrame& sourced) {
            first = std::move(sourced.frame);
            return first.size() == 0;
        });
    }
    preview.rows = first.size();
    preview.fingerprint = fingerprint_of(first);
    preview.molecule = facts.molecule != nullptr;
    preview.whole = holds_whole_runs(preview.format->name) || !facts.name.empty();
    preview.velocities = !first.velocity.empty();
    preview.ids = !first.id.empty();
    preview.times = first.time.has_value();
    if (preview.whole || preview.molecule || !first.cells.tets.empty()) return preview;
    preview.surface = !first.cells.faces.empty();
    preview.lines = !preview.surface && !first.cells.edges.empty();
    preview.segments = preview.lines && first.size() > 2 && 2 * first.cells.edges.size() <= first.size();
    if (!preview.surface && !preview.lines && !follow_points) return preview;
    const bool lone = series.files.size() == 1 && preview.frames == 1;
    const std::optional<Frame> last = lone ? std::nullopt : late_frame(series, options);
    compare_ends(preview, first, last ? *last : first);
    return preview;
}

bool share_out_ids(Ranks ranks, const ReadOptions& options) {
    if (lack_files(ranks)) ranks = first_shared_frame(ranks);
    if (ranks.size() < 2) return false;
    const ReadOptions quiet = options.quiet();
    auto readers = transformed(ranks, [&](const Series& rank) { return SeriesReader(rank, quiet); });
    try {
        for (bool any_filled = false;;) {
            if (const auto verdict = judge_next_frames(readers, any_filled)) return *verdict;
        }
    } catch (const Error& error) {
        if (error.fault() == Fault::interrupted) throw;
        return false;
    }
}

}  // namespace mote
