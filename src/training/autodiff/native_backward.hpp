#pragma once

#include <functional>

#include "training/autodiff/tensor.hpp"

namespace mote {

/// The same [N,3] values. On the way back, `backward` changes their gradient in place, on the host.
Tensor with_native_backward(const Tensor& values, std::function<void(std::span<Vec3>)> backward);

}  // namespace mote
