#pragma once

#include "io/import/clock.hpp"
#include "io/import/frame_reader.hpp"

namespace mote {

/// Cuts the frames of an input into runs of evenly spaced frames, each frame once.
class Runs {
public:
    Runs(const Input& input, const ImportOptions& options) : options_(options), reader_(input, options) {}

    struct Start {
        RunFacts facts;
        size_t piece;  ///< above 0 where `--uneven split` has cut a run
    };

    /// Passes over what is left of the last run. A run has at least one frame.
    std::optional<Start> next_run();

    /// Every frame of the run, from `--skip` on. `frame()` counts as the files do.
    std::optional<SourcedFrame> next_frame(const std::string& trajectory);
    size_t frame() const { return seen_ - 1; }

    /// After a run's first frame: whether the next is in another file.
    bool one_frame_a_file() { return last_index_ == 0 && peek() != nullptr && peek()->facts; }

    std::optional<double> interval() const { return clock_ ? clock_->interval() : std::nullopt; }
    double gap() const { return clock_ ? clock_->gap() : 0; }
    double progress() const { return reader_.progress(); }

private:
    enum class Step : uint8_t { keep, drop, cut };

    void read_another();
    const SourcedFrame* peek();
    SourcedFrame pop();
    bool belongs(const SourcedFrame& sourced) const;
    Step decide(const SourcedFrame& sourced, const std::string& trajectory);
    Step decide_uneven(const SourcedFrame& sourced, bool early, const std::string& trajectory);

    const ImportOptions& options_;
    FrameReader reader_;
    std::vector<SourcedFrame> waiting_;
    std::unique_ptr<Clock> clock_;  ///< null before a run's first frame
    Start start_{};
    size_t seen_ = 0, last_index_ = 0, rows_ = 0;
    bool ended_ = false, cut_ = false, replaying_ = false, started_ = false;
    bool uneven_ = false, warned_ = false;  ///< whether this run has had a fault or a warning for an uneven step
};

}  // namespace mote
