#pragma once

#include <functional>

#include "training/autodiff/tensor_features.hpp"

namespace mote {

/// Mirrors SpringIntegrator in differentiable tensor operations, against the wall planes and the contacts between
/// bodies that it recorded for this step. Only the free particles' rows mean anything.
TensorState tensor_springs(const StepGeometry& step, const TensorState& state, const Operations& operations,
                           const Perturbations& perturbations = {});

/// From positions and velocities to the impulses of the next substep. It keeps the dashpots' state.
using TensorImpulses = std::function<Tensor(const Tensor& x, const Tensor& v)>;

/// On the native forces and their hand-written derivatives, which `tensor_springs` uses with the fused operations.
/// The net must outlive the gradient.
TensorImpulses fused_impulses(const SpringNet& net, const Perturbations& perturbations);

}  // namespace mote
