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

/// Weights packed in panels of columns, each contiguous and aligned to cache lines.
class PackedMatrix {
public:
    static constexpr size_t panel = 16;

    PackedMatrix() = default;

    /// With `row_scale`, each row is multiplied by its factor.
    explicit PackedMatrix(ConstMatrix weight, const float* row_scale = nullptr);

    PackedMatrix(PackedMatrix&&) = default;
    PackedMatrix& operator=(PackedMatrix&&) = default;

    size_t rows() const { return rows_; }
    size_t cols() const { return cols_; }
    const float* data() const { return panels_.view(0, 0).data; }

private:
    size_t rows_ = 0, cols_ = 0;
    MatrixBuffer panels_;
};

/// Gives the same bits as with unpacked weights.
void linear(ConstMatrix x, const PackedMatrix& weight, const float* bias, Matrix y, Into into = Into::overwrite);

void transpose(ConstMatrix from, Matrix to);

/// The instruction set that the kernels chose on this machine.
const char* simd_target();

}  // namespace mote
