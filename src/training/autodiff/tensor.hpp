#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "core/vec.hpp"
#include "kernels/matrix.hpp"

// Between tensors and mote's own arrays.
namespace mote {

using at::Tensor;

inline int64_t extent(size_t count) { return static_cast<int64_t>(count); }

/// While this lives, the thread's `to_tensor` puts its results on the device.
class OnDevice {
public:
    explicit OnDevice(const std::string& device) : outer_(std::exchange(chosen(), at::Device(device))) {}
    ~OnDevice() { chosen() = outer_; }
    OnDevice(const OnDevice&) = delete;
    OnDevice& operator=(const OnDevice&) = delete;

    static Tensor put(const Tensor& tensor) { return chosen().is_cpu() ? tensor : tensor.to(chosen()); }

private:
    static at::Device& chosen() {
        thread_local at::Device device = at::kCPU;
        return device;
    }

    at::Device outer_;
};

/// The values alone, packed, where native code can read them.
inline Tensor on_host(const Tensor& tensor) { return tensor.detach().contiguous().cpu(); }

inline Tensor empty_matrix(size_t rows, size_t cols) { return at::empty({extent(rows), extent(cols)}, at::kFloat); }

/// A view of a contiguous 2D tensor on the CPU.
inline Matrix as_matrix(const Tensor& tensor) {
    TORCH_CHECK(tensor.is_cpu());
    return {tensor.data_ptr<float>(), static_cast<size_t>(tensor.size(0)), static_cast<size_t>(tensor.size(1))};
}

/// A copy of plain values, seen as `type`, in the given shape.
template <class T>
Tensor copy_to_tensor(std::span<const T> values, at::IntArrayRef shape, at::ScalarType type) {
    Tensor tensor = at::empty(shape, type);
    TORCH_CHECK(tensor.nbytes() == values.size_bytes());
    if (!values.empty()) std::memcpy(tensor.data_ptr(), values.data(), values.size_bytes());
    return OnDevice::put(tensor);
}

inline Tensor to_tensor(std::span<const float> values) {
    return copy_to_tensor(values, {extent(values.size())}, at::kFloat);
}
inline Tensor to_tensor(std::span<const int64_t> values) {
    return copy_to_tensor(values, {extent(values.size())}, at::kLong);
}
inline Tensor to_tensor(std::span<const Vec3> values) {
    return copy_to_tensor(values, {extent(values.size()), 3}, at::kFloat);
}

/// [N,3,3], with the axes as rows.
inline Tensor to_tensor(std::span<const Basis> values) {
    return copy_to_tensor(values, {extent(values.size()), 3, 3}, at::kFloat);
}

inline Tensor to_tensor(ConstMatrix values) {
    return copy_to_tensor(std::span(values.data, values.rows * values.cols), {extent(values.rows), extent(values.cols)},
                          at::kFloat);
}

inline std::vector<Vec3> to_vectors(const Tensor& tensor) {
    const Tensor packed = on_host(tensor);
    const auto* first = static_cast<const Vec3*>(packed.const_data_ptr());
    return {first, first + packed.size(0)};
}

/// Zero, with the gradient of x: a straight-through term. Adding it, times a Jacobian, to a value from native code
/// gives both the native bits and the gradient.
inline Tensor variation(const Tensor& x) { return x - x.detach(); }

/// Row by row, for [N,3] vectors and [N,3,3] frames. `to_local` also takes one [3,3] frame for all.
inline Tensor row_dot(const Tensor& a, const Tensor& b) { return (a * b).sum(-1, true); }
inline Tensor to_local(const Tensor& frames, const Tensor& vectors) {
    return frames.dim() == 2 ? vectors.mm(frames.t()) : frames.bmm(vectors.unsqueeze(2)).squeeze(2);
}
inline Tensor to_world(const Tensor& frames, const Tensor& vectors) {
    return vectors.unsqueeze(1).bmm(frames).squeeze(1);
}

}  // namespace mote
