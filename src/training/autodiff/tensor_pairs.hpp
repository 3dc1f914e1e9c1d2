#pragma once

#include <memory>

#include "training/autodiff/tensor_features.hpp"

namespace mote {

/// The pairs that exchange impulses, each both ways and each particle with itself, differentiable in the positions.
struct TensorPairs {
    TensorPairs(const StepGeometry& step, const Tensor& position);

    Tensor own, other;
    Tensor offset, window;  ///< [P,3] in radii, and [P,1]
    Tensor crowding;        ///< [N,1]
};

/// PairImpulses in tensor operations. `outputs` and `frames` [N,3,3] are in the order of the particles. Each row of the
/// result is laid out as a PairResult.
Tensor plain_pair_impulses(const StepGeometry& step, const TensorState& predicted, const Tensor& outputs,
                           const Tensor& frames);

/// The same on the native kernels, differentiable only in `outputs`, which are in the order of the step's rows.
Tensor fused_pair_impulses(std::shared_ptr<const StepGeometry> step, const Tensor& outputs);

/// One vector of such rows: `part` 0 is `between` and 1 is `traction`.
inline Tensor pair_vector(const Tensor& rows, size_t part, size_t half) {
    return rows.narrow(1, extent(8 * part + 4 * half), 3);
}

}  // namespace mote
