#pragma once

#include "kernels/matrix.hpp"

// Operations on one token at a time, with the gradients that training needs.
namespace mote {

inline constexpr float rms_epsilon = 1e-5F;

/// y = x / sqrt(mean(x²) + epsilon). It has no gain, since a linear layer always follows.
void rms_norm(ConstMatrix x, Matrix y);
void rms_norm_backward(ConstMatrix x, ConstMatrix dy, Matrix dx);

/// y = x sigmoid(x). `y` may be `x`.
void silu(ConstMatrix x, Matrix y);

/// SwiGLU: y = silu(a) b, where x = [a, b].
void gate(ConstMatrix x, Matrix y);
void gate_backward(ConstMatrix x, ConstMatrix dy, Matrix dx);

/// Rotary position embedding (RoPE). `cos_sin` has [cos, sin] of each row's angles, as wide as a head, in which column
/// i pairs with i + width/2. A `sign` of -1 gives the inverse, which is also the backward pass. `y` may be `x`.
void rotate(ConstMatrix x, ConstMatrix cos_sin, float sign, Matrix y);

/// Replaces the angles in the left half of each row by [cos, sin].
void angles_to_cos_sin(Matrix cos_sin);

}  // namespace mote
