#include "core/array_checks.hpp"

#include <fmt/format.h>

#include "core/error.hpp"

namespace mote {

void require_finite_values(std::span<const float> values, bool positive, const std::string& place) {
    for (size_t i = 0; i < values.size(); ++i) {
        if (std::isfinite(values[i]) && (!positive || values[i] > 0)) continue;
        throw Error(Fault::input,
                    fmt::format("{}: row {}: expected a finite number{}, found {}", place, i,
                                positive ? " above 0" : "", values[i]),
                    "correct the value");
    }
}

void require_finite_vectors(std::span<const Vec3> vectors, int dimension, const std::string& place,
                            std::optional<size_t> frame) {
    for (size_t i = 0; i < vectors.size(); ++i) {
        const Vec3 v = vectors[i];
        if (is_finite(v) && (dimension == 3 || v.z == 0)) continue;
        const std::string row =
            frame ? fmt::format("{}: frame {}, particle {}", place, *frame, i) : fmt::format("{}: row {}", place, i);
        if (is_finite(v)) {
            throw Error(Fault::input, fmt::format("{}: expected z = 0 in 2D data, found {}", row, v.z),
                        "set z to 0, or use a dataset or model whose dimension is 3");
        }
        throw Error(Fault::input, fmt::format("{}: expected finite numbers, found ({}, {}, {})", row, v.x, v.y, v.z),
                    frame ? "remove the trajectory, or cut it before the fault" : "correct the value");
    }
}

}  // namespace mote
