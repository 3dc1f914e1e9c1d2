#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/vec.hpp"

namespace mote {

/// Orders points along a Hilbert curve, so that a run of them is a compact region. The curve starts at the points'
/// own lower corner and therefore moves with them.
class CurveOrder {
public:
    /// `cell` is the curve's finest detail. Allocates only when there are more points than before.
    void sort(std::span<const Vec3> points, float cell);

    /// The index of the point at each place along the curve.
    std::span<const uint32_t> order() const { return order_; }

private:
    std::vector<uint64_t> keys_;
    std::vector<uint32_t> order_, spare_;
};

}  // namespace mote
