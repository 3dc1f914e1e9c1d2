#include "io/import/frame_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "io/formats/frames.hpp"

namespace mote {
namespace {

/// Each phase counts its ids from the start, and is a type if it has none.
void mark_phase(Frame& frame, size_t phase) {
    constexpr int64_t ids_in_phase = 1'000'000'000'000;
    for (int64_t& id : frame.id) id = id % ids_in_phase + static_cast<int64_t>(phase) * ids_in_phase;
    if (frame.type.empty()) frame.type.assign(frame.size(), static_cast<int>(phase));
}

}  // namespace

FrameReader::FrameReader(const Input& input, const ImportOptions& options) : input_(input), options_(options) {
    for (const Series& series : input.parts) parts_.emplace_back(series, options.read);
    for (const Series& series : input.walls) walls_.emplace_back(series, input.parts[0], options.read);
    if (!input.phases.empty() || !lack_files(input.parts)) return;
    for (const Series& rank : input.parts) numbers_.insert(rank.numbers.begin(), rank.numbers.end());
}

void FrameReader::join(SourcedFrame& take, SourcedFrame part, size_t number) const {
    if (part.frame.step != take.frame.step || part.number != take.number) {
        throw Error(Fault::input,
                    fmt::format("{}: expected the same step as in {}, found another", part.label(), take.label()),
                    "a file of one of the series is missing; --series reads one alone");
    }
    if (!input_.phases.empty()) mark_phase(part.frame, input_.phases[number]);
    if (take.facts && part.facts) {
        take.facts->roles.merge(part.facts->roles);
        take.facts->molecule.reset();
        take.facts->prescribed.clear();
        std::erase_if(take.facts->attributes, [](const Attribute& attribute) { return attribute.values.size() != 1; });
    }
    append_rows(take.frame, part.frame);
}

void FrameReader::pose_walls(SourcedFrame& take) const {
    if (frames_ >= poses_.size()) {
        throw Error(Fault::input,
                    fmt::format("{}: expected a pose for {}, found only {} rows", options_.poses.string(), take.label(),
                                poses_.size()),
                    "give a row for each frame, or keep fewer frames with --frames");
    }
    for (size_t k = input_.first_posed; k < take.walls.size(); ++k) {
        auto posed = std::make_shared<SourcedFrame>(*take.walls[k]);
        poses_[frames_].place(posed->frame);
        take.walls[k] = std::move(posed);
    }
}

std::optional<SourcedFrame> FrameReader::next_of_all() {
    std::optional<SourcedFrame> take = parts_.front().next();
    if (take && !input_.phases.empty()) mark_phase(take->frame, 0);
    for (size_t k = 1; k < parts_.size(); ++k) {
        std::optional<SourcedFrame> part = parts_[k].next();
        if (part.has_value() != take.has_value()) {
            options_.read.warn(
                fmt::format("the series {} and {} differ in length: the frames that only one has are dropped",
                            input_.parts[0].files[0].string(), input_.parts[k].name()));
        }
        if (!part || !take) return std::nullopt;
        join(*take, std::move(*part), k);
    }
    return take;
}

std::optional<SourcedFrame> FrameReader::next_of_some() {
    const double number = numbers_.extract(numbers_.begin()).value();
    std::optional<SourcedFrame> take;
    for (size_t k = 0; k < parts_.size(); ++k) {
        if (!std::ranges::binary_search(input_.parts[k].numbers, number)) continue;
        std::optional<SourcedFrame> part = parts_[k].next();
        if (!part) return std::nullopt;
        if (take) {
            join(*take, std::move(*part), k);
        } else {
            take = std::move(part);
        }
    }
    const size_t rows = take ? take->frame.size() : 0;
    const bool fewer = rows < std::exchange(rows_, rows);
    if (!fewer || !numbers_.empty()) return take;
    options_.read.warn(fmt::format("{}: the last frame is dropped, since it lacks particles", input_.parts[0].name()));
    return std::nullopt;
}

std::optional<SourcedFrame> FrameReader::next() {
    std::optional<SourcedFrame> take = numbers_.empty() ? next_of_all() : next_of_some();
    if (!take && frames_ < poses_.size())
        options_.read.warn(
            fmt::format("{}: it has {} poses, for {} frames", options_.poses.string(), poses_.size(), frames_));
    if (!take) return std::nullopt;
    for (WallReader& walls : walls_) take->walls.push_back(walls.beside(*take));
    if (frames_ == 0 && !options_.poses.empty())
        poses_ = read_poses(options_.poses, options_.units_for(take->facts ? *take->facts : RunFacts{}));
    if (!poses_.empty()) pose_walls(*take);
    ++frames_;
    return take;
}

}  // namespace mote
