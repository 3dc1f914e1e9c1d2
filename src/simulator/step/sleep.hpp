#pragma once

#include "simulator/features/motion.hpp"

namespace mote {

/// Keeps a body that is exactly at rest on its walls so, if all that a step would give it is the noise of pooling.
/// Without that, a still pool would rearrange itself. Allocates only the first time.
class Sleep {
public:
    /// `size` is that of a token. A body with a handle, under a force or between walls that move apart stays awake.
    void apply(const StepMotion& step, float size, State& state);

private:
    std::vector<double> squares_;  ///< for each body, the mean square of its speed; infinite if it is awake
};

}  // namespace mote
