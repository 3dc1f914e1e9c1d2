#pragma once

#include <span>
#include <vector>

#include "core/excursion.hpp"
#include "simulator/features/motion.hpp"

namespace mote {

/// The greatest value of something in a step, and the particle that has it.
struct Extreme {
    float value = 0;
    size_t particle = 0;

    void include(float other, size_t at) {
        if (other > value) *this = {other, at};
    }
};

/// How demanding a step is. Training records the ranges of these, and rollouts are held against them.
struct StepExtremes {
    Extreme speed;       ///< as it begins, relative to a particle's support or free body
    Extreme depth;       ///< under the top of a supported body, along gravity
    Extreme wall_speed;  ///< of the walls that can reach a particle
    Extreme crowding;
};

/// The step's bodies must have been found. `tops` is scratch space.
StepExtremes extremes_of(const StepMotion& step, std::vector<float>& tops);

/// The kinetic energy that the particles gained from the start of the step to `end`, less the work of external forces
/// and of the medium.
double energy_gain(const StepMotion& step, const State& end);

/// Follows a rollout, and notes when it first leaves what the model knows, gains energy from nowhere, or runs away. A
/// step from another state than the last begins a new rollout. Allocates only the first time.
class Watch {
public:
    Watch() { excursions_.reserve(Excursion::kinds); }

    void observe(const StepMotion& step, const State& end, const WallLoad& load);

    std::span<const Excursion> excursions() const { return excursions_; }
    const WallLoad& load() const { return load_; }

private:
    void note(Excursion::Kind kind, Extreme extreme, double limit, const State& state);
    void watch_range(const StepMotion& step);
    void watch_energy(const StepMotion& step, const State& end, const WallLoad& load, Extreme fastest);
    void watch_speed(const StepMotion& step, const State& end, Extreme fastest);

    std::vector<Excursion> excursions_;
    WallLoad load_;
    std::vector<float> tops_;

    // Of the present rollout.
    std::vector<Vec3> last_;   ///< positions
    std::vector<float> work_;  ///< of external forces on each particle, over its mass
    double gain_ = 0, least_gain_ = 0;
    float first_speed_ = 0, driven_speed_ = 0, greatest_work_ = 0;
};

}  // namespace mote
