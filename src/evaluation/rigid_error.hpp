#pragma once

#include <optional>
#include <vector>

#include "evaluation/comparison.hpp"

namespace mote {

/// How far a predicted body is from a true one that is rigid. The errors are means over frames.
struct RigidError {
    double width = 0;     ///< the edge of the cube, or in 2D the square, that reaches as far from its centre
    double center = 0;    ///< the distance between the particles' means, in widths
    double rotation = 0;  ///< the angle of the rotation that best takes the truth to the prediction, in degrees
};

class RigidMeter final : public Observer {
public:
    explicit RigidMeter(const Trajectory& truth) : truth_(truth) {}

    void observe(const FramePair& pair) override;

    /// Nothing if the truth changes its shape, or is a line, whose rotation about itself cannot be seen.
    std::optional<RigidError> result() const;

private:
    const Trajectory& truth_;
    std::vector<Vec3> shape_;  ///< empty once the truth is seen not to be rigid
    RigidError sums_;
    double frames_ = 0;
};

}  // namespace mote
