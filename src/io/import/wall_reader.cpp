#include "io/import/wall_reader.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/origin.hpp"
#include "io/import/rows.hpp"
#include "io/import/triangles.hpp"

namespace mote {
namespace {

std::vector<Vec3> positions_from(const WorldPoint& origin, const Frame& frame) {
    std::vector<Vec3> positions = frame.position;
    change_origin(positions, frame.origin, origin);
    return positions;
}

/// Makes each row of a mesh the same corner as in the two frames before, either of which may be null. An STL file's
/// corners are welded where they meet, which changes as its parts move.
void follow_triangles(SourcedFrame& sourced, const SourcedFrame* last, const SourcedFrame* before) {
    Frame& mesh = sourced.frame;
    if (sourced.format != "STL" && mesh.size() != 3 * mesh.cells.faces.size()) return;
    Topology separate = unwelded(std::move(mesh.cells.faces), mesh.position);
    mesh.position = std::move(separate.rest);
    mesh.cells.faces = std::move(separate.faces);
    mesh.normal.clear();
    if (last == nullptr || last->frame.size() != mesh.size()) return;
    const std::vector<Vec3> from = positions_from(mesh.origin, last->frame);
    std::vector<Vec3> expected =
        before != nullptr && before->frame.size() == mesh.size() ? positions_from(mesh.origin, before->frame) : from;
    for (size_t i = 0; i < from.size(); ++i) expected[i] = 2 * from[i] - expected[i];
    restore_order(mesh.position, from, expected);
}

SourcedFrame interpolated(SourcedFrame from, const Frame& to, float share) {
    const std::vector<Vec3> target = positions_from(from.frame.origin, to);
    for (size_t i = 0; i < target.size(); ++i) from.frame.position[i] += share * (target[i] - from.frame.position[i]);
    for (size_t i = 0; i < std::min(to.normal.size(), from.frame.normal.size()); ++i)
        from.frame.normal[i] += share * (to.normal[i] - from.frame.normal[i]);
    return from;
}

/// Puts the rows of wall particles in the order of their ids, so that two frames can be compared.
void sort_by_id(Frame& frame) {
    if (frame.id.empty() || !frame.cells.faces.empty()) return;
    std::vector<uint32_t> rows(frame.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::stable_sort(rows, {}, [&](uint32_t row) { return frame.id[row]; });
    frame.position = gather(frame.position, rows);
    frame.normal = gather(frame.normal, rows);
    frame.id = gather(frame.id, rows);
}

}  // namespace

WallReader::WallReader(const Series& walls, const Series& particles, const ReadOptions& options)
    : walls_(&walls),
      particles_(&particles),
      options_(std::make_unique<ReadOptions>(options_for_walls(walls.files[0], options))),
      reader_(walls, *options_) {}

void WallReader::advance() {
    const std::shared_ptr<const SourcedFrame> before = std::exchange(current_, std::exchange(next_, nullptr));
    std::optional<SourcedFrame> sourced = reader_.next();
    if (!sourced) return;
    follow_triangles(*sourced, current_.get(), before.get());
    sort_by_id(sourced->frame);
    moves_ = moves_ || (current_ && sourced->frame.position != current_->frame.position);
    next_ = std::make_shared<SourcedFrame>(std::move(*sourced));
}

void WallReader::rewind() {
    reader_ = SeriesReader(*walls_, *options_);
    next_.reset();
    advance();
    advance();
    if (!current_) {
        refuse_input(walls_->files[0], "expected walls, found no frame", "check the file with 'mote info'");
    }
}

WallReader::Match WallReader::find_match(const SourcedFrame& particles) const {
    if (!next_) return Match::order;
    if (particles.frame.time && current_->frame.time) return Match::time;
    if (particles.frame.step && current_->frame.step) return Match::step;
    const std::vector<double>&ours = particles_->numbers, &theirs = walls_->numbers;
    if (theirs.size() < 2 || next_->index > 0 || ours == theirs) return Match::order;
    const auto is_whole = [](double number) { return number == std::floor(number); };
    if (particles.frame.step && !walls_->counts() && std::ranges::all_of(theirs, is_whole))
        return Match::number_as_step;
    if (walls_->counts() && ours.size() == theirs.size())
        return Match::order;  // one may count from 0, the other from 1
    const auto is_shared = [&](double number) { return std::ranges::binary_search(ours, number); };
    return std::ranges::count_if(theirs, is_shared) > 1 ? Match::number : Match::order;
}

std::optional<double> WallReader::tick_of(const SourcedFrame& sourced, bool wall) const {
    if (match_ == Match::order) return std::nullopt;
    if (match_ == Match::time) return sourced.frame.time;
    if (match_ == Match::number || (match_ == Match::number_as_step && wall))
        return sourced.index == 0 ? sourced.number : std::nullopt;
    return sourced.frame.step ? std::optional(static_cast<double>(*sourced.frame.step)) : std::nullopt;
}

/// To the last frame at or before the tick. The clock of a restarted run goes back, in the walls too if one file has
/// both passes.
void WallReader::seek(double tick) {
    const auto own = [&](const std::shared_ptr<const SourcedFrame>& wall) {
        return wall ? tick_of(*wall, true).value_or(NAN) : NAN;
    };
    if (frames_ > 1 && tick < last_tick_ && tick < own(current_)) own(next_) < own(current_) ? advance() : rewind();
    while (own(next_) >= own(current_)) {
        tolerance_ = 0.01 * (own(next_) - own(current_));
        if (own(next_) > tick + tolerance_) break;
        advance();
    }
}

std::shared_ptr<const SourcedFrame> WallReader::past_the_end() const {
    if (moves_)
        options_->warn(walls_->name() + ": the walls move, but do not span the run: they stand still for the rest");
    return current_;
}

std::shared_ptr<const SourcedFrame> WallReader::at(double tick) {
    seek(tick);
    const double from = tick_of(*current_, true).value_or(tick),
                 to = next_ ? tick_of(*next_, true).value_or(from) : from;
    if (std::abs(tick - from) <= tolerance_) return current_;
    if (tick < from || to <= from) return past_the_end();
    if (next_->frame.size() != current_->frame.size() || next_->frame.position == current_->frame.position)
        return current_;
    options_->warn(
        walls_->name() +
        ": the walls move, but are not written with each frame of the particles: they are interpolated linearly");
    return std::make_shared<SourcedFrame>(
        interpolated(*current_, next_->frame, static_cast<float>((tick - from) / (to - from))));
}

std::shared_ptr<const SourcedFrame> WallReader::beside(const SourcedFrame& particles) {
    if (frames_++ == 0) {
        rewind();
        match_ = find_match(particles);
    }
    std::optional<double> tick = tick_of(particles, false);
    // The second frame shows where the numbers in the walls' names cannot be the particles' steps.
    if (frames_ == 2 && match_ == Match::number_as_step && tick &&
        (*tick > walls_->numbers.back() || *tick == last_tick_ + 1)) {
        match_ = Match::order;
        tick.reset();
        rewind();
    }
    if (tick) {
        std::shared_ptr<const SourcedFrame> walls = at(*tick);
        last_tick_ = *tick;
        return walls;
    }
    if (frames_ > 1 && !next_) return past_the_end();
    if (frames_ > 1) advance();
    return current_;
}

}  // namespace mote
