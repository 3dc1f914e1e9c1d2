#include "io/formats/molecular/frame_times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "io/formats/digits.hpp"

namespace mote {
namespace {

template <class Values>
bool stands_still(const Values& values) {
    return values.size() > 1 && std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

template <class Values>
bool counts_from_zero(const Values& values) {
    for (size_t k = 0; k < values.size(); ++k) {
        if (values[k] != static_cast<Values::value_type>(k)) return false;
    }
    return true;
}

/// As in a file that MDAnalysis converted from a DCD of VMD's or MDTraj's.
bool counts_akma_units(std::span<const double> time) {
    const double spacing = (time.back() - time.front()) / static_cast<double>(time.size() - 1);
    return std::abs(spacing - akma_time) < 1e-5 * akma_time;
}

}  // namespace

void FrameTimes::add_narrow_step(uint32_t narrow) {
    step.push_back(step.empty() ? narrow
                                : step.back() + static_cast<int32_t>(narrow - static_cast<uint32_t>(step.back())));
}

void FrameTimes::drop_placeholders(const ReadOptions& options) {
    if (stands_still(step)) step.clear();
    const auto drop = [&](const char* reason) {
        options.note(fmt::format("the file's times {}, {}", reason, unknown_time));
        time.clear();
    };
    if (!std::ranges::all_of(time, [](double t) { return std::abs(t) < FLT_MAX; })) drop("are not all numbers");
    if (stands_still(time) && (time[0] == 0 || step.empty())) drop("are all the same");
    if (time.size() > 1 && counts_from_zero(time) && counts_from_zero(step)) drop(only_frame_numbers);
    if (time.size() > 1 && counts_akma_units(time)) drop("are one AKMA unit apart, which is the placeholder of a DCD");
}

void FrameTimes::undo_rounding(const ReadOptions& options) {
    if (time.size() < 2 || !std::ranges::is_sorted(time)) return;
    std::vector<double> count(step.begin(), step.end());
    if (count.empty()) {
        count.resize(time.size());
        std::iota(count.begin(), count.end(), 0.0);
    }
    if (count.back() <= count.front()) return;
    const double noise = 2 * FLT_EPSILON * std::max(std::abs(time.front()), std::abs(time.back()));
    const auto fits = [&](double start, double slope) {
        const auto near = [&](double t, double n) { return std::abs(start + slope * n - t) <= 2 * noise; };
        return std::ranges::equal(time, count, near);
    };
    const auto adopt = [&](double start, double slope) {
        std::ranges::transform(count, time.begin(), [&](double n) { return start + slope * n; });
    };
    // Most runs begin at step 0 and time 0, with a round step.
    if (const double slope = to_digits(time.back() / count.back(), 3); slope > 0 && fits(0, slope))
        return adopt(0, slope);

    const double span = time.back() - time.front(), steps = count.back() - count.front();
    if (noise > 0.02 * span) {
        options.note(fmt::format("times near {:g} are too coarse in single precision, {}", time.front(), unknown_time));
        return time.clear();
    }
    for (const double slope : {roundest(span / steps, noise / steps), span / steps}) {
        const double start = roundest(time.front(), noise / 2) - slope * count.front();
        if (fits(start, slope)) return adopt(start, slope);
    }
}

}  // namespace mote
