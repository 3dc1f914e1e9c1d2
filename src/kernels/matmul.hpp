#pragma once

#include <cstdint>

#include "kernels/matrix.hpp"

namespace mote {

enum class Into : uint8_t { overwrite, accumulate };

/// c = a b, or c += a b.
void matmul(ConstMatrix a, ConstMatrix b, Matrix c, Into into = Into::overwrite);

/// c = aᵀ b, or c += aᵀ b.
void matmul_transposed(ConstMatrix a, ConstMatrix b, Matrix c, Into into = Into::overwrite);

/// y = x weight + bias, or y += that. `bias` may be null.
void linear(ConstMatrix x, ConstMatrix weight, const float* bias, Matrix y, Into into = Into::overwrite);

void transpose(ConstMatrix from, Matrix to);

/// The instruction set that the kernels chose on this machine.
const char* simd_target();

}  // namespace mote
