#include "io/import/series_reader.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "io/formats/own_formats.hpp"

namespace mote {
namespace {

bool meets_columns(const fs::path& file, const ReadOptions& options) {
    const ReadOptions quiet = options.quiet();
    const Series one{{file}};
    try {
        SeriesReader(one, quiet).next();
        return true;
    } catch (const Error& error) {
        return error.fault() != Fault::usage;  // other faults are reported when the file is read
    }
}

/// Measures a frame from the origin of those before it, so that they can be compared, unless it lies far from there.
void share_origin(SourcedFrame& sourced, std::optional<WorldPoint>& shared) {
    Frame& frame = sourced.frame;
    if (frame.size() == 0 || frame.origin == shared) return;
    if (!shared || scene_origin(to_world(frame.position, sum_of(frame.origin, scaled(-1, *shared)))) != WorldPoint{}) {
        shared = frame.origin;
        return;
    }
    const auto move = [&](std::span<Vec3> points) { change_origin(points, frame.origin, *shared); };
    for (auto* points : {&frame.position, &frame.cells.rest, &frame.walls.position}) move(*points);
    if (sourced.facts) move(sourced.facts->boundary.position);
    if (sourced.facts && sourced.facts->container) {
        move({&sourced.facts->container->low, 1});
        move({&sourced.facts->container->high, 1});
    }
    frame.origin = *shared;
}

}  // namespace

bool SeriesReader::open_next_file() {
    source_.reset();
    if (opened_ == series_->files.size()) return false;
    const fs::path& file = series_->files[opened_++];
    try {
        const Probe probe(file);
        const Format& format = require_format(probe);
        source_ = format.open(probe, *options_);
        format_ = format.name;
        return true;
    } catch (const Error& error) {
        // A run that was stopped leaves half a last frame. Files that hold many frames are not given up so easily.
        if (opened_ == 1 || opened_ < series_->files.size() || index_ != 1 || !run_.empty() ||
            error.fault() != Fault::input)
            throw;
        options_->warn(fmt::format("the last frame is dropped: {}", error.what()));
        return false;
    }
}

std::optional<SourcedFrame> SeriesReader::next() {
    SourcedFrame sourced;
    while (source_ || open_next_file()) {
        throw_if_interrupted();
        if (!in_run_) {
            sourced.facts = source_->next_run();
            if (!sourced.facts) {
                source_.reset();
                continue;
            }
            run_ = sourced.facts->name;
            index_ = 0;
        }
        sourced.frame = {};
        in_run_ = source_->next_frame(sourced.frame);
        if (!in_run_) continue;
        sourced.file = series_->files[opened_ - 1];
        sourced.format = format_;
        sourced.run = run_;
        sourced.whole = !run_.empty() || holds_whole_runs(format_);
        sourced.index = index_++;
        if (sourced.whole && sourced.facts) origin_.reset();
        share_origin(sourced, origin_);
        if (!series_->numbers.empty()) sourced.number = series_->numbers[opened_ - 1];
        if (series_->timed) sourced.frame.time = sourced.number;
        return sourced;
    }
    return std::nullopt;
}

double SeriesReader::progress() const {
    return (static_cast<double>(opened_) - (source_ ? 1 - source_->progress() : 0)) /
           static_cast<double>(series_->files.size());
}

ReadOptions options_for_walls(const fs::path& file, ReadOptions options) {
    if (options.columns.empty() || meets_columns(file, options)) return options;
    std::erase_if(options.columns,
                  [](const auto& choice) { return choice.first != "position" && choice.first.size() > 1; });
    if (!meets_columns(file, options)) options.columns.clear();
    return options;
}

}  // namespace mote
