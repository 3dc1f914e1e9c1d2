#include "io/import/clock.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/formats/digits.hpp"

namespace mote {
namespace {

constexpr double most_jitter = 0.1;  // an adaptive solver writes at the first substep past a due time

/// Many formats keep time in 32 bits.
double resolution(double time) {
    return static_cast<float>(time) == time && time != std::floor(time) ? 2.4e-7 * std::abs(time) : 0;
}

double distance(const std::array<double, 6>& a, const std::array<double, 6>& b) {
    double sum = 0;
    for (size_t k = 0; k < a.size(); ++k) sum += std::abs(a[k] - b[k]);
    return sum;
}

}  // namespace

Clock::Clock(const SourcedFrame& first) : marks_{{0, fingerprint_of(first.frame)}} {
    for (const Kind kind : {Kind::time, Kind::step, Kind::number})
        first_[static_cast<size_t>(kind)] = tick_of(first, kind);
}

bool are_alike(const Fingerprint& a, const Fingerprint& b) { return distance(a, b) <= 2e-5 * distance(a, {}); }

Fingerprint fingerprint_of(const Frame& frame) {
    Fingerprint sums{};
    for (const Vec3& point : frame.position) {
        const double x = point.x, y = point.y, z = point.z;
        sums = {sums[0] + x, sums[1] + y, sums[2] + z, sums[3] + x * x, sums[4] + y * y, sums[5] + z * z};
    }
    const auto count = static_cast<double>(std::max<size_t>(frame.size(), 1));
    for (size_t axis = 0; axis < 3; ++axis) {
        sums[axis] /= count;
        sums[axis + 3] = std::sqrt(std::max(sums[axis + 3] / count - sums[axis] * sums[axis], 0.0));
    }
    return sums;
}

std::optional<double> Clock::tick_of(const SourcedFrame& sourced, Kind kind) {
    std::optional<double> tick;
    if (kind == Kind::time) tick = sourced.frame.time;
    if (kind == Kind::step && sourced.frame.step) tick = static_cast<double>(*sourced.frame.step);
    if (kind == Kind::number && sourced.index == 0) tick = sourced.number;
    return tick && std::isfinite(*tick) ? tick : std::nullopt;
}

/// The second frame decides: the best kind that moves on from the first.
Clock::Kind Clock::kind_for(const SourcedFrame& sourced) const {
    if (marks_.size() > 1) return kind_;
    for (const Kind kind : {Kind::time, Kind::step, Kind::number}) {
        const auto from = first_[static_cast<size_t>(kind)], to = tick_of(sourced, kind);
        if (from && to && *to - *from > resolution(*to)) return kind;
    }
    return Kind::none;
}

double Clock::tolerance(double tick) const {
    return most_jitter * gap_ + resolution(tick) + resolution(marks_.back().tick);
}

bool Clock::has_seen(double tick, const Fingerprint& fingerprint) const {
    for (size_t k = marks_.size(); k-- > 0;) {
        if (std::abs(marks_[k].tick - tick) > tolerance(tick)) continue;
        // A restart from a file of few digits does not repeat a frame exactly.
        const Fingerprint& beside = marks_[k > 0 ? k - 1 : std::min<size_t>(1, marks_.size() - 1)].fingerprint;
        return distance(fingerprint, marks_[k].fingerprint) <=
               0.25 * distance(beside, marks_[k].fingerprint) + 1e-6 * distance(fingerprint, {});
    }
    return false;
}

bool Clock::is_last(const Frame& frame) const {
    return distance(fingerprint_of(frame), marks_.back().fingerprint) <= 1e-9 * distance(marks_.back().fingerprint, {});
}

void Clock::reset_to(const SourcedFrame& sourced) {
    const auto tick = tick_of(sourced, kind_);
    if (!tick) return;
    const double shift = *tick - marks_.back().tick;
    for (Mark& mark : marks_) mark.tick += shift;
}

Clock::Verdict Clock::judge(const SourcedFrame& sourced) const {
    const Kind kind = kind_for(sourced);
    if (marks_.size() == 1) {
        const bool stands = kind == Kind::none && (sourced.frame.time || sourced.frame.step);
        return stands && is_last(sourced.frame) ? Verdict::repeat : Verdict::even;
    }
    const auto tick = tick_of(sourced, kind);
    if (!tick) return Verdict::even;
    const double gap = *tick - marks_.back().tick;
    if (std::abs(gap - gap_) <= tolerance(*tick)) return Verdict::even;
    if (gap > tolerance(*tick)) return gap < gap_ ? Verdict::early : Verdict::late;
    const bool same_time = std::abs(gap) <= tolerance(*tick);
    return same_time || has_seen(*tick, fingerprint_of(sourced.frame)) ? Verdict::repeat : Verdict::restart;
}

void Clock::accept(const SourcedFrame& sourced) {
    if (marks_.size() == 1) {
        kind_ = kind_for(sourced);
        marks_[0].tick = first_[static_cast<size_t>(kind_)].value_or(0);
        gap_ = tick_of(sourced, kind_).value_or(1) - marks_[0].tick;
    }
    const auto tick = tick_of(sourced, kind_);
    const double gap = tick.value_or(0) - marks_.back().tick;
    if (tick && std::abs(gap - gap_) <= tolerance(*tick)) {
        worst_miss_ = std::max(worst_miss_, std::abs(gap - gap_));
        even_span_ += gap;
        gap_ = even_span_ / static_cast<double>(++even_gaps_);
    }
    marks_.push_back({tick.value_or(marks_.back().tick + gap_), fingerprint_of(sourced.frame)});
}

bool Clock::carries_on(const SourcedFrame& sourced) const {
    const auto tick = tick_of(sourced, kind_);
    if (!tick || kind_ == Kind::number || *tick <= marks_[0].tick + tolerance(*tick)) return false;
    const Verdict verdict = judge(sourced);
    return verdict == Verdict::even || (verdict == Verdict::repeat && has_seen(*tick, fingerprint_of(sourced.frame)));
}

bool Clock::only_misnamed(const SourcedFrame& sourced) const {
    if (kind_ != Kind::number) return false;
    const double named = (sourced.number.value_or(0) - marks_.back().tick) / gap_;
    const double before = distance(marks_.back().fingerprint, marks_[marks_.size() - 2].fingerprint);
    const double moved = before > 0 ? distance(fingerprint_of(sourced.frame), marks_.back().fingerprint) / before : 1;
    return std::abs(moved - 1) < std::abs(moved - named);
}

std::string Clock::describe_gap(const SourcedFrame& sourced) const {
    const char* unit =
        kind_ == Kind::time ? "in time" : (kind_ == Kind::step ? "solver steps" : "in the files' numbers");
    return fmt::format("{:.6g} {}, as before, found {:.6g}", gap_, unit,
                       tick_of(sourced, kind_).value_or(0) - marks_.back().tick);
}

std::optional<double> Clock::interval() const {
    if (kind_ != Kind::time) return std::nullopt;
    const double uncertainty =
        (worst_miss_ + resolution(marks_.back().tick)) / static_cast<double>(even_gaps_) + 1e-7 * gap_;
    return roundest(gap_, uncertainty);
}

double Clock::jitter() const {
    return gap_ > 0 ? std::max(worst_miss_ - 2 * resolution(marks_.back().tick), 0.0) / gap_ : 0;
}

}  // namespace mote
