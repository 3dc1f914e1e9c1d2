#pragma once

#include <cstddef>
#include <vector>

namespace mote {

/// A row-major window onto floats owned elsewhere.
template <class T>
struct MatrixView {
    T* data = nullptr;
    size_t rows = 0, cols = 0, stride = 0;

    MatrixView() = default;
    MatrixView(T* data, size_t rows, size_t cols) : data(data), rows(rows), cols(cols), stride(cols) {}
    MatrixView(T* data, size_t rows, size_t cols, size_t stride) : data(data), rows(rows), cols(cols), stride(stride) {}
    template <class U>
    MatrixView(const MatrixView<U>& other) : MatrixView(other.data, other.rows, other.cols, other.stride) {}

    T* operator[](size_t row) const { return data + row * stride; }
    MatrixView row_range(size_t begin, size_t count) const { return {(*this)[begin], count, cols, stride}; }
    MatrixView col_range(size_t begin, size_t count) const { return {data + begin, rows, count, stride}; }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

/// Memory for matrices of up to a given size.
class MatrixBuffer {
public:
    MatrixBuffer() = default;
    MatrixBuffer(size_t rows, size_t cols) : values_(rows * cols) {}

    Matrix view(size_t rows, size_t cols) { return {values_.data(), rows, cols}; }

private:
    std::vector<float> values_;
};

}  // namespace mote
