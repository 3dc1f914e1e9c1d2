#pragma once

#include <span>
#include <vector>

#include "core/rollout.hpp"
#include "simulator/step/watch.hpp"

namespace mote {

/// What both engines' steppers of a material share. A step covers a whole stride.
class StrideStepper : public Stepper {
public:
    WallLoad wall_load() const override { return watch_.load(); }
    std::span<const Excursion> excursions() const override { return watch_.excursions(); }

    const SceneGeometry& geometry() const { return geometry_; }

    /// For each particle, the share of the last stride for which it flew freely. Empty without a stride.
    std::span<const float> onsets() const { return onsets_; }

protected:
    StrideStepper(const Model& model, const Scene& scene) : geometry_(model, scene), watch_(geometry_) {}

    /// After each step.
    void observe(const StepGeometry& step, const State& end, const WallLoad& load);

private:
    void find_flights(const StepGeometry& step);
    void find_onsets(const StepGeometry& step, const State& end);

    SceneGeometry geometry_;
    Watch watch_;
    std::vector<size_t> flights_;  ///< for each body, the frames before it could touch anything
    std::vector<float> onsets_;
};

}  // namespace mote
