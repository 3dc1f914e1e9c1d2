#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace mote {

struct Range {
    size_t begin = 0, count = 0;

    size_t end() const { return begin + count; }
};

/// A row-major view of floats owned elsewhere.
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

/// Memory for matrices of up to a given size. It is aligned to a cache line, so a copy does not keep the values.
class MatrixBuffer {
public:
    MatrixBuffer() = default;
    MatrixBuffer(size_t rows, size_t cols) : values_(rows * cols + line) {}

    /// Makes room, with some to spare if it has grown before. It may lose the values.
    void reserve(size_t rows, size_t cols) {
        if (const size_t size = rows * cols + line; size > values_.size()) values_.assign(size + values_.size() / 2, 0);
    }

    Matrix view(size_t rows, size_t cols) { return {values_.data() + slack(), rows, cols}; }
    ConstMatrix view(size_t rows, size_t cols) const { return {values_.data() + slack(), rows, cols}; }

private:
    static constexpr size_t line = 16;  // floats

    size_t slack() const { return (line - reinterpret_cast<uintptr_t>(values_.data()) / sizeof(float) % line) % line; }

    std::vector<float> values_;
};

}  // namespace mote
