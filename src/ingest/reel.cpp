#include "ingest/reel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "formats/frames.hpp"
#include "formats/own_formats.hpp"

namespace mote {
namespace {

/// Each phase counts its ids from the start, and is a type if it has none.
void mark_phase(Frame& frame, size_t phase) {
    constexpr int64_t ids_in_phase = 1'000'000'000'000;
    for (int64_t& id : frame.id) id = id % ids_in_phase + static_cast<int64_t>(phase) * ids_in_phase;
    if (frame.type.empty()) frame.type.assign(frame.size(), static_cast<int>(phase));
}

}  // namespace

bool SeriesReader::open_next_file() {
    source_.reset();
    if (opened_ == series_->files.size()) return false;
    const std::filesystem::path& file = series_->files[opened_++];
    try {
        const Probe probe(file);
        const Format& format = require_format(probe);
        source_ = format.open(probe, options_->read);
        format_ = format.name;
        return true;
    } catch (const Error& error) {
        // A run that was stopped leaves half a last frame. Files that hold many frames are not given up so easily.
        if (opened_ == 1 || opened_ < series_->files.size() || index_ != 1 || !run_.empty() ||
            error.fault() != Fault::input)
            throw;
        options_->read.warn(fmt::format("the last frame is dropped: {}", error.what()));
        return false;
    }
}

std::optional<Take> SeriesReader::next() {
    Take take;
    while (source_ || open_next_file()) {
        throw_if_interrupted();
        if (!in_run_) {
            take.facts = source_->next_run();
            if (!take.facts) {
                source_.reset();
                continue;
            }
            run_ = take.facts->name;
            index_ = 0;
        }
        take.frame = {};
        in_run_ = source_->next_frame(take.frame);
        if (!in_run_) continue;
        take.file = series_->files[opened_ - 1];
        take.format = format_;
        take.run = run_;
        take.whole = !run_.empty() || holds_whole_runs(format_);
        take.index = index_++;
        if (!series_->numbers.empty()) take.number = series_->numbers[opened_ - 1];
        return take;
    }
    return std::nullopt;
}

double SeriesReader::progress() const {
    return (static_cast<double>(opened_) - (source_ ? 1 - source_->progress() : 0)) /
           static_cast<double>(series_->files.size());
}

Reel::Reel(const Input& input, const ImportOptions& options)
    : input_(input), options_(options), last_walls_(input.walls.size()) {
    for (const Series& series : input.parts) parts_.emplace_back(series, options);
    for (const Series& series : input.walls) walls_.emplace_back(series, options);
}

void Reel::join(Take& take, Take part, size_t number) const {
    if (part.frame.step != take.frame.step || part.number != take.number) {
        throw Error(Fault::input,
                    fmt::format("{}: expected the same step as in {}, found another", part.label(), take.label()),
                    "a file of one of the series is missing; --series reads one alone");
    }
    if (!input_.ranks) mark_phase(part.frame, number);
    if (take.facts && part.facts) {
        take.facts->roles.merge(part.facts->roles);
        take.facts->molecule.reset();
        take.facts->prescribed.clear();
        std::erase_if(take.facts->attributes, [](const Attribute& attribute) { return attribute.values.size() != 1; });
    }
    append_rows(take.frame, part.frame);
}

void Reel::advance_walls(size_t series, const Take& take) {
    std::shared_ptr<const Take>& last = last_walls_[series];
    const std::string name = input_.walls[series].files[0].string();
    std::optional<Take> wall = walls_[series].next();
    if (!wall && !last)
        throw Error(Fault::input, name + ": expected walls, found no frame", "check the file with 'mote info'");
    if (!wall) {
        if (last->index > 0 || input_.walls[series].files.size() > 1)
            options_.read.warn(name + ": the walls end before the particles do, and stand still from there");
        return;
    }
    const double ours = take.frame.time.value_or(NAN), theirs = wall->frame.time.value_or(NAN);
    if (last && std::abs(ours - theirs) > 1e-3 * std::abs(ours)) {
        throw Error(Fault::input,
                    fmt::format("{}: expected walls at the time {:.6g}, as in {}, found {:.6g}", wall->label(), ours,
                                take.label(), theirs),
                    "write walls as often as particles, or give one frame of them with --boundary");
    }
    last = std::make_shared<Take>(std::move(*wall));
}

void Reel::pose_walls(Take& take) const {
    if (frames_ >= poses_.size()) {
        throw Error(Fault::input,
                    fmt::format("{}: expected a pose for {}, found only {} rows", options_.poses.string(), take.label(),
                                poses_.size()),
                    "give a row for each frame, or keep fewer frames with --frames");
    }
    for (size_t k = input_.first_posed; k < take.walls.size(); ++k) {
        auto posed = std::make_shared<Take>(*take.walls[k]);
        poses_[frames_].place(posed->frame);
        take.walls[k] = std::move(posed);
    }
}

std::optional<Take> Reel::next() {
    std::optional<Take> take = parts_.front().next();
    if (take && parts_.size() > 1 && !input_.ranks) mark_phase(take->frame, 0);
    for (size_t k = 1; k < parts_.size(); ++k) {
        std::optional<Take> part = parts_[k].next();
        if (part.has_value() != take.has_value()) {
            options_.read.warn(
                fmt::format("the series {} and {} differ in length: the frames that only one has are dropped",
                            input_.parts[0].files[0].string(), input_.parts[k].name()));
        }
        if (!part || !take) return std::nullopt;
        join(*take, std::move(*part), k);
    }
    if (!take && frames_ < poses_.size())
        options_.read.warn(
            fmt::format("{}: it has {} poses, for {} frames", options_.poses.string(), poses_.size(), frames_));
    if (!take) return std::nullopt;
    for (size_t k = 0; k < walls_.size(); ++k) advance_walls(k, *take);
    take->walls = last_walls_;
    if (frames_ == 0 && !options_.poses.empty())
        poses_ = read_poses(options_.poses, options_.units_for(take->facts ? *take->facts : RunFacts{}));
    if (!poses_.empty()) pose_walls(*take);
    ++frames_;
    return take;
}

}  // namespace mote
