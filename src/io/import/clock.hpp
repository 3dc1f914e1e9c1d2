#pragma once

#include <array>

#include "io/import/series_reader.hpp"

namespace mote {

/// The mean and spread of a frame's positions, which tell frames apart however their rows are ordered.
using Fingerprint = std::array<double, 6>;
Fingerprint fingerprint_of(const Frame& frame);

/// Whether two fingerprints agree to the five digits that any format keeps.
bool are_alike(const Fingerprint& a, const Fingerprint& b);

/// Follows the times of a run's frames or, without those, their steps or the numbers in their files' names.
class Clock {
public:
    enum class Verdict : uint8_t {
        even,
        repeat,   ///< the run has had this frame, as after a restart
        restart,  ///< the clock went back, but the particles did not
        early,
        late,
    };

    explicit Clock(const SourcedFrame& first);

    Verdict judge(const SourcedFrame& sourced) const;

    /// Takes the frame as the next, one step on whatever its clock says.
    void accept(const SourcedFrame& sourced);

    /// Whether the particles are where they were in the last frame; and setting the clock by such a frame.
    bool is_last(const Frame& frame) const;
    void reset_to(const SourcedFrame& sourced);

    /// Whether the first frame of another file carries on from this run.
    bool carries_on(const SourcedFrame& sourced) const;

    /// Whether only a file's name tells of an uneven step, and the particles do not.
    bool only_misnamed(const SourcedFrame& sourced) const;

    /// Such as "0.01 in time, as before, found 0.02".
    std::string describe_gap(const SourcedFrame& sourced) const;

    /// The mean time between frames in the file's units, with no more digits than the times justify.
    std::optional<double> interval() const;

    /// The same in whatever the clock counts; 0 without one.
    double gap() const { return kind_ == Kind::none ? 0 : gap_; }

    /// The largest miss of an even gap, as a share of it.
    double jitter() const;

private:
    enum class Kind : uint8_t { none, time, step, number };

    struct Mark {
        double tick;
        Fingerprint fingerprint;
    };

    Kind kind_for(const SourcedFrame& sourced) const;
    static std::optional<double> tick_of(const SourcedFrame& sourced, Kind kind);
    double tolerance(double tick) const;
    bool has_seen(double tick, const Fingerprint& fingerprint) const;

    Kind kind_ = Kind::none;
    std::array<std::optional<double>, 4> first_;  ///< the first frame's tick of each kind
    std::vector<Mark> marks_;
    double gap_ = 0, even_span_ = 0, worst_miss_ = 0;
    size_t even_gaps_ = 0;
};

}  // namespace mote
