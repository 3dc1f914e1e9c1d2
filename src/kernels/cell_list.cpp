#include "kernels/cell_list.hpp"

#include <algorithm>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cell_list.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {

/// Writes the indices in [begin, end) that lie within the radius. Inputs and output are padded by one vector.
size_t select_near(const std::array<std::vector<float>, 3>& sorted, const uint32_t* index, size_t begin, size_t end,
                   Vec3 center, float radius, uint32_t* out) {
    const Full d;
    const hn::RebindToUnsigned<Full> du;
    size_t found = 0;
    for (size_t i = begin; i < end; i += hn::Lanes(d)) {
        const auto x = hn::Sub(hn::LoadU(d, &sorted[0][i]), hn::Set(d, center.x));
        const auto y = hn::Sub(hn::LoadU(d, &sorted[1][i]), hn::Set(d, center.y));
        const auto z = hn::Sub(hn::LoadU(d, &sorted[2][i]), hn::Set(d, center.z));
        const auto near = hn::Lt(hn::MulAdd(x, x, hn::MulAdd(y, y, hn::Mul(z, z))), hn::Set(d, radius * radius));
        const auto chosen = hn::RebindMask(du, hn::And(near, hn::FirstN(d, end - i)));
        // Not CompressStore, whose one instruction is many times slower than these two on Zen 4.
        hn::StoreU(hn::Compress(hn::LoadU(du, index + i), chosen), du, out + found);
        found += hn::CountTrue(du, chosen);
    }
    return found;
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(select_near);

namespace {

int64_t wrapped(int64_t cell, int64_t cells) { return cell < cells ? cell : cell % cells; }

}  // namespace

/// Clamped, so that a far or non-finite point still gets a cell.
std::array<int64_t, 3> CellList::cell_of(Vec3 point) const {
    std::array<int64_t, 3> cell{};
    for (size_t axis = 0; axis < 3; ++axis) {
        const double along = (static_cast<double>(point[axis]) - origin_[axis]) / radius_;
        cell[axis] = static_cast<int64_t>((along > -2 ? std::min(along, 1e15) : -2) + 2) - 2;
    }
    return cell;
}

void CellList::build(std::span<const Vec3> points, float radius) {
    const Bounds bounds = bounds_of(points);
    const auto capacity = static_cast<int64_t>(2 * points.size() + 512);
    radius_ = radius;
    origin_ = bounds.low;
    extent_ = cell_of(bounds.high);
    for (size_t axis = 0; axis < 3; ++axis) {
        extent_[axis] = std::max<int64_t>(extent_[axis], 0) + 1;
        cells_[axis] = std::min<int64_t>(extent_[axis], 1 << 20);
    }
    // Only an axis of more than 8 cells is halved, so the three cells of a query never wrap onto each other.
    while (cells_[0] * cells_[1] * cells_[2] > capacity) *std::ranges::max_element(cells_) /= 2;

    start_.reserve(static_cast<size_t>(capacity) + 2);
    start_.assign(static_cast<size_t>(cells_[0] * cells_[1] * cells_[2]) + 2, 0);
    slot_.resize(points.size());
    index_.resize(buffer_size(points.size()));
    for (auto& coordinates : sorted_) coordinates.resize(index_.size());

    for (size_t i = 0; i < points.size(); ++i) {
        auto cell = cell_of(points[i]);
        for (size_t axis = 0; axis < 3; ++axis) cell[axis] = wrapped(std::max<int64_t>(cell[axis], 0), cells_[axis]);
        slot_[i] = static_cast<uint32_t>((cell[2] * cells_[1] + cell[1]) * cells_[0] + cell[0]);
        ++start_[slot_[i] + 2];
    }
    std::partial_sum(start_.begin(), start_.end(), start_.begin());
    for (uint32_t i = 0; i < points.size(); ++i) {
        const uint32_t place = start_[slot_[i] + 1]++;
        index_[place] = i;
        for (size_t axis = 0; axis < 3; ++axis) sorted_[axis][place] = points[i][axis];
    }
}

std::span<const uint32_t> CellList::find(Vec3 center, std::vector<uint32_t>& buffer) const {
    if (slot_.empty()) return {};
    if (buffer.size() < index_.size()) buffer.resize(index_.size());
    const auto cell = cell_of(center);
    std::array<int64_t, 3> first{}, last{};
    for (size_t axis = 0; axis < 3; ++axis) {
        first[axis] = std::max<int64_t>(cell[axis] - 1, 0);
        last[axis] = std::min(cell[axis] + 1, extent_[axis] - 1);
        if (first[axis] > last[axis]) return {};
    }
    size_t found = 0;
    const auto scan = [&](int64_t from, int64_t to) {
        const size_t begin = start_[static_cast<size_t>(from)], end = start_[static_cast<size_t>(to) + 1];
        if (begin == end) return;
        found += HWY_DYNAMIC_DISPATCH(select_near)(sorted_, index_.data(), begin, end, center, radius_, &buffer[found]);
    };
    const int64_t left = wrapped(first[0], cells_[0]), right = wrapped(last[0], cells_[0]);
    for (int64_t z = first[2]; z <= last[2]; ++z) {
        for (int64_t y = first[1]; y <= last[1]; ++y) {
            const int64_t row = (wrapped(z, cells_[2]) * cells_[1] + wrapped(y, cells_[1])) * cells_[0];
            scan(row + left, row + (left <= right ? right : cells_[0] - 1));
            if (left > right) scan(row, row + right);
        }
    }
    return {buffer.data(), found};
}

}  // namespace mote
#endif
