#pragma once

#include "simulator/features/motion.hpp"

namespace mote {

/// Keeps the noise of pooling out of bodies on their walls. One that is exactly at rest stays so, if that noise is all
/// that a step would give it; or a still pool would rearrange itself. One that is nearly at rest is slowed; or the
/// noise would drive currents in it for ever. Allocates only the first time.
class Sleep {
public:
    /// `size` is that of a token. A body with a handle, under a force or between walls that move apart is left alone.
    void apply(const StepMotion& step, float size, State& state);

private:
    struct Motion {
        double square = 0;  ///< the mean, of its speed after the step; infinite if it is left alone
        bool rested = true;
    };

    std::vector<Motion> motions_;
};

}  // namespace mote
