#include "io/import/frame_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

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

void FrameReader::join(SourcedFrame& sourced, SourcedFrame part, size_t number) const {
    if (part.frame.step != sourced.frame.step || part.number != sourced.number) {
        refuse_input(part.label(), fmt::format("expected the same step as in {}, found another", sourced.label()),
                     "a file of one of the series is missing; --series reads one alone");
    }
    if (!input_.phases.empty()) mark_phase(part.frame, input_.phases[number]);
    if (sourced.facts && part.facts) {
        sourced.facts->roles.merge(part.facts->roles);
        sourced.facts->molecule.reset();
        sourced.facts->prescribed.clear();
        std::erase_if(sourced.facts->attributes,
                      [](const Attribute& attribute) { return attribute.values.size() != 1; });
    }
    append_rows(sourced.frame, part.frame);
}

void FrameReader::pose_walls(SourcedFrame& sourced) const {
    if (frames_ >= poses_.size()) {
        refuse_input(options_.poses,
                     fmt::format("expected a pose for {}, found only {} rows", sourced.label(), poses_.size()),
                     "give a row for each frame, or keep fewer frames with --frames");
    }
    for (size_t k = input_.first_posed; k < sourced.walls.size(); ++k) {
        auto posed = std::make_shared<SourcedFrame>(*sourced.walls[k]);
        poses_[frames_].place(posed->frame);
        sourced.walls[k] = std::move(posed);
    }
}

std::optional<SourcedFrame> FrameReader::next_of_all() {
    std::optional<SourcedFrame> sourced = parts_.front().next();
    if (sourced && !input_.phases.empty()) mark_phase(sourced->frame, 0);
    for (size_t k = 1; k < parts_.size(); ++k) {
        std::optional<SourcedFrame> part = parts_[k].next();
        if (part.has_value() != sourced.has_value()) {
            options_.read.warn(
                fmt::format("the series {} and {} differ in length: the frames that only one has are dropped",
                            input_.parts[0].files[0].string(), input_.parts[k].name()));
        }
        if (!part || !sourced) return std::nullopt;
        join(*sourced, std::move(*part), k);
    }
    return sourced;
}

std::optional<SourcedFrame> FrameReader::next_of_some() {
    const double number = numbers_.extract(numbers_.begin()).value();
    std::optional<SourcedFrame> sourced;
    for (size_t k = 0; k < parts_.size(); ++k) {
        if (!std::ranges::binary_search(input_.parts[k].numbers, number)) continue;
        std::optional<SourcedFrame> part = parts_[k].next();
        if (!part) return std::nullopt;
        if (sourced) {
            join(*sourced, std::move(*part), k);
        } else {
            sourced = std::move(part);
        }
    }
    const size_t rows = sourced ? sourced->frame.size() : 0;
    const bool fewer = rows < std::exchange(rows_, rows);
    if (!fewer || !numbers_.empty()) return sourced;
    options_.read.warn(fmt::format("{}: the last frame is dropped, since it lacks particles", input_.parts[0].name()));
    return std::nullopt;
}

std::optional<SourcedFrame> FrameReader::next() {
    std::optional<SourcedFrame> sourced = numbers_.empty() ? next_of_all() : next_of_some();
    if (!sourced && frames_ < poses_.size())
        options_.read.warn(
            fmt::format("{}: it has {} poses, for {} frames", options_.poses.string(), poses_.size(), frames_));
    if (!sourced) return std::nullopt;
    for (WallReader& walls : walls_) sourced->walls.push_back(walls.beside(*sourced));
    if (frames_ == 0 && !options_.poses.empty())
        poses_ = read_poses(options_.poses, options_.units_for(sourced->facts ? *sourced->facts : RunFacts{}));
    if (!poses_.empty()) pose_walls(*sourced);
    ++frames_;
    return sourced;
}

}  // namespace mote
