#pragma once

#include "simulator/step/constraints.hpp"
#include "training/autodiff/tensor_features.hpp"

// The derivatives of simulator/step/constraints.hpp, for one scene. Their values come from the native code.
namespace mote {

/// The mean by mass of [N,columns] over each particle's body.
Tensor body_mean(const StepGeometry& step, const Tensor& x);

/// Conservation::balance.
TensorState balanced(const StepGeometry& step, const TensorState& predicted, const TensorState& corrected);

/// Zeros, with the gradient that a state has after the walls' pushes. `boundary` perturbs the samples, or is undefined.
TensorState swept_variation(const WallPushes& pushes, const TensorState& state, const Tensor& boundary);

/// The same values, with the gradient of a contact constraint whose paths began at `from`.
TensorState through_contact(const std::shared_ptr<const ContactConstraint>& contact, const Tensor& from,
                            const TensorState& state);

}  // namespace mote
