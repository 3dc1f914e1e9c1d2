#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/scene.hpp"

namespace mote {

/// Frames of one scene, read one at a time.
class Trajectory {
public:
    virtual ~Trajectory() = default;

    /// Names the trajectory in messages: its file and its name there.
    virtual std::string label() const = 0;
    virtual const Scene& scene() const = 0;
    virtual size_t frames() const = 0;

    /// The first frame whose velocity is known: 1 when velocities are backward differences, otherwise 0.
    virtual size_t start() const { return 0; }

    virtual void read(size_t frame, State& state) const = 0;

    /// What acts between `step` and `step + 1`, held at its last value past the end.
    virtual void read_forcing(size_t /*step*/, Forcing& /*forcing*/) const {}

    /// Whether walls or handles move in the last step, and stop only because the frames run out.
    virtual bool ends_in_motion() const { return false; }
};

/// Receives frames in order, from frame 0.
class FrameSink {
public:
    virtual ~FrameSink() = default;

    /// `forcing` is what acted during the step that led to `state`; it is empty for frame 0.
    virtual void write(const State& state, const Forcing& forcing) = 0;
};

/// A short trajectory in memory.
class Recording final : public Trajectory, public FrameSink {
public:
    Recording(std::string label, Scene scene) : label_(std::move(label)), scene_(std::move(scene)) {}

    std::string label() const override { return label_; }
    const Scene& scene() const override { return scene_; }
    size_t frames() const override { return states_.size(); }
    void read(size_t frame, State& state) const override { state = states_.at(frame); }
    void write(const State& state, const Forcing& forcing) override {
        states_.push_back(state);
        forcings_.push_back(forcing);
    }

    /// Passes on all that was written.
    void replay(FrameSink& sink) const {
        for (size_t frame = 0; frame < states_.size(); ++frame) sink.write(states_[frame], forcings_[frame]);
    }

    const State& operator[](size_t frame) const { return states_.at(frame); }

private:
    std::string label_;
    Scene scene_;
    std::vector<State> states_;
    std::vector<Forcing> forcings_;
};

}  // namespace mote
