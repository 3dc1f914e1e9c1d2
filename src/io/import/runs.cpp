#include "io/import/runs.hpp"

#include <fmt/format.h>

namespace mote {

void Runs::read_another() {
    std::optional<SourcedFrame> sourced = reader_.next();
    ended_ = !sourced;
    if (sourced) waiting_.push_back(std::move(*sourced));
}

const SourcedFrame* Runs::peek() {
    if (waiting_.empty() && !ended_) read_another();
    return waiting_.empty() ? nullptr : &waiting_.front();
}

SourcedFrame Runs::pop() {
    SourcedFrame sourced = std::move(waiting_.front());
    waiting_.erase(waiting_.begin());
    last_index_ = sourced.index;
    rows_ = sourced.frame.size();
    ++seen_;
    return sourced;
}

bool Runs::belongs(const SourcedFrame& sourced) const {
    if (!sourced.facts || seen_ == 0) return true;
    if (sourced.whole) return false;
    if (last_index_ == 0 || options_.join) return true;
    return clock_ && sourced.frame.size() == rows_ && clock_->carries_on(sourced);
}

std::optional<Runs::Start> Runs::next_run() {
    if (std::exchange(cut_, false)) {
        clock_.reset();
        ++start_.piece;
        return start_;
    }
    while (started_ && peek() != nullptr && belongs(*peek())) pop();
    const SourcedFrame* first = peek();
    if (first == nullptr) return std::nullopt;
    if (started_ && !first->whole) {
        options_.read.note(
            "files of many frames are taken as separate runs, unless their times carry on; --join makes them one");
    }
    started_ = true;
    uneven_ = warned_ = false;
    start_ = {first->facts.value_or(RunFacts()), 0};
    clock_.reset();
    const std::string label = first->label();
    for (seen_ = 0; seen_ < options_.skip && peek() != nullptr && belongs(*peek());) pop();
    if (peek() == nullptr || !belongs(*peek())) {
        options_.read.warn(fmt::format("{}: dropped, since --skip leaves none of its {} frames", label, seen_));
        return next_run();
    }
    return start_;
}

Runs::Step Runs::decide_uneven(const SourcedFrame& sourced, bool early, const std::string& trajectory) {
    const std::string place = fmt::format("{}: frame {}", sourced.label(), seen_);
    const std::string problem = fmt::format("{}: expected a step of {}", place, clock_->describe_gap(sourced));
    const auto is_last = [&] {
        if (waiting_.size() == 1) read_another();
        return ended_;
    };
    const bool chunk_border = options_.join && sourced.facts && last_index_ > 0;
    if (options_.uneven == "ignore" || chunk_border || (options_.uneven.empty() && clock_->only_misnamed(sourced))) {
        if (!std::exchange(warned_, true)) options_.read.warn(problem + "; such a frame is taken as the next");
        return Step::keep;
    }
    if (options_.uneven == "split") return Step::cut;
    if (early && is_last()) {
        options_.read.warn(problem + "; this last frame is dropped");
        return Step::drop;
    }
    if (std::exchange(uneven_, true)) return Step::keep;  // one fault for each run is enough
    options_.report({"uneven_steps", problem,
                     "a frame is missing or the interval changes; --uneven split starts a new trajectory there, and "
                     "--uneven ignore trusts the order",
                     trajectory, seen_});
    return Step::keep;
}

Runs::Step Runs::decide(const SourcedFrame& sourced, const std::string& trajectory) {
    using enum Clock::Verdict;
    const Clock::Verdict verdict = clock_->judge(sourced);
    const bool border = sourced.facts && last_index_ > 0;
    const bool resumed = (border || verdict == restart) && clock_->is_last(sourced.frame) && !replaying_;
    if (resumed) clock_->reset_to(sourced);
    replaying_ = !resumed && (verdict == repeat || (replaying_ && verdict == restart));
    if (resumed || replaying_) {
        options_.read.note("frames that a restart repeats are read once");
        return Step::drop;
    }
    if (verdict == even || (verdict == restart && border)) return Step::keep;
    if (verdict != restart || options_.uneven == "split") return decide_uneven(sourced, verdict == early, trajectory);
    options_.read.warn(
        fmt::format("{}: frame {}: the clock starts again; it is taken as the next frame (--uneven split "
                    "starts a new trajectory)",
                    sourced.label(), seen_));
    return Step::keep;
}

std::optional<SourcedFrame> Runs::next_frame(const std::string& trajectory) {
    while (!cut_ && peek() != nullptr && (!clock_ || belongs(*peek()))) {
        if (!clock_) {
            clock_ = std::make_unique<Clock>(*peek());
            replaying_ = false;
            return pop();
        }
        waiting_.reserve(2);  // deciding may read one frame further
        const Step step = decide(waiting_.front(), trajectory);
        cut_ = step == Step::cut;
        if (cut_) break;
        SourcedFrame sourced = pop();
        if (step == Step::drop) continue;
        clock_->accept(sourced);
        return sourced;
    }
    if (clock_ && clock_->jitter() > 0.02) {
        options_.read.warn(
            fmt::format("{}: the steps between frames vary by up to {:.0f}%", trajectory, 100 * clock_->jitter()));
    }
    return std::nullopt;
}

}  // namespace mote
