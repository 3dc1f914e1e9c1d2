#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "core/rollout.hpp"
#include "tasks/control/grip.hpp"

namespace mote {

/// Keeps what is recorded. A take is one unbroken run of frames.
class Recorder : public FrameSink {
public:
    virtual void begin_take(const Scene& scene) = 0;
    virtual void mark_diverged(const std::string& cause) = 0;
};

/// A simulation that is stepped, pulled at and recorded on request. A request that cannot be met throws a usage error
/// and changes nothing.
class Session {
public:
    /// Starts at the source's first frame with a velocity, and follows its forcing. With a recorder, it records from
    /// there on. The source and the recorder must outlive it.
    Session(const Trajectory& source, StepperFactory steppers, Recorder* recorder);

    const Scene& scene() const { return source_.scene(); }
    const State& state() const { return state_; }
    const Boundary& boundary() const { return forcing_.boundary.empty() ? scene().boundary : forcing_.boundary; }

    /// Steps since the last reset, and in all.
    size_t frame() const { return frame_; }
    size_t steps() const { return steps_; }

    /// Why the last step failed, or nothing. The state is then that before it, and only a reset goes on.
    const std::string& divergence() const { return divergence_; }

    /// `force` is empty or [N], and adds to the scene's own and the grips'.
    void step(std::span<const Vec3> force = {});

    /// Goes back to the start, and lets go of everything. A recording goes on in a new take.
    void reset();

    void grab(uint64_t particle);
    void drag(uint64_t particle, Vec3 target) { grip_on(particle).target = target; }
    void release(uint64_t particle);
    void release_all() { grips_.clear(); }
    const std::map<uint32_t, Grip>& grips() const { return grips_; }

    /// A take begins with the next step, so none is empty.
    void record(bool on);
    bool recording() const { return recording_; }
    bool can_record() const { return recorder_ != nullptr; }

private:
    Grip& grip_on(uint64_t particle);
    void gather_forcing(size_t step, std::span<const Vec3> force, Forcing& forcing);
    void keep(const State& next, const Forcing& forcing);

    const Trajectory& source_;
    StepperFactory steppers_;
    Recorder* recorder_;
    std::unique_ptr<Stepper> stepper_;
    State state_;
    Forcing forcing_;  ///< of the last step
    std::map<uint32_t, Grip> grips_;
    size_t frame_ = 0, steps_ = 0;
    std::string divergence_;
    bool recording_, in_take_ = false;
};

}  // namespace mote
