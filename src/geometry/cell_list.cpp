#include "geometry/cell_list.hpp"

#include <algorithm>
#include <numeric>

#include "core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "geometry/cell_list.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mote::HWY_NAMESPACE {

/// Writes the indices that lie within the radius, of the runs between each two `ends`. Inputs and output are padded by
/// one vector.
size_t select_near(const std::array<std::vector<float>, 3>& sorted, const uint32_t* index,
                   std::span<const uint32_t> ends, Vec3 center, float radius, uint32_t* out) {
    const Full d;
    const hn::RebindToUnsigned<Full> du;
    const float *xs = sorted[0].data(), *ys = sorted[1].data(), *zs = sorted[2].data();
    size_t found = 0;
    for (size_t run = 0; run < ends.size(); run += 2) {
        for (size_t i = ends[run], end = ends[run + 1]; i < end; i += hn::Lanes(d)) {
            const auto x = hn::Sub(hn::LoadU(d, xs + i), hn::Set(d, center.x));
            const auto y = hn::Sub(hn::LoadU(d, ys + i), hn::Set(d, center.y));
            const auto z = hn::Sub(hn::LoadU(d, zs + i), hn::Set(d, center.z));
            const auto near = hn::Lt(hn::MulAdd(x, x, hn::MulAdd(y, y, hn::Mul(z, z))), hn::Set(d, radius * radius));
            const auto chosen = hn::RebindMask(du, hn::And(near, hn::FirstN(d, std::min(end - i, hn::Lanes(d)))));
            // Not CompressStore, whose one instruction is many times slower than these two on Zen 4.
            hn::StoreU(hn::Compress(hn::LoadU(du, index + i), chosen), du, out + found);
            found += hn::CountTrue(du, chosen);
        }
    }
    return found;
}

}  // namespace mote::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mote {

HWY_EXPORT(select_near);

namespace {

/// For values above -16.
int64_t floor_of(double value) { return static_cast<int64_t>(value + 16) - 16; }

int64_t wrapped(int64_t cell, int64_t cells) { return cell < cells ? cell : cell % cells; }

}  // namespace

/// In radii from the origin. Clamped, so that a far or non-finite point still gets a cell.
std::array<double, 3> CellList::place_of(Vec3 point) const {
    std::array<double, 3> place{};
    for (size_t axis = 0; axis < 3; ++axis) {
        const double along = (static_cast<double>(point[axis]) - origin_[axis]) / radius_;
        place[axis] = along > -2 ? std::min(along, 1e14) : -2;
    }
    return place;
}

std::array<int64_t, 3> CellList::cell_of(Vec3 point) const {
    const auto [x, y, z] = place_of(point);
    return {floor_of(x * slices_), floor_of(y), floor_of(z)};
}

void CellList::build(std::span<const Vec3> points, float radius, int slices) {
    const Bounds bounds = bounds_of(points);
    const auto capacity = static_cast<int64_t>(2 * points.size() + 512) * slices;
    radius_ = radius;
    slices_ = slices;
    origin_ = bounds.low;
    extent_ = cell_of(bounds.high);
    for (size_t axis = 0; axis < 3; ++axis) {
        extent_[axis] = std::max<int64_t>(extent_[axis], 0) + 1;
        cells_[axis] = std::min<int64_t>(extent_[axis], 1 << 20);
    }
    // Only an axis of more than 8 radii is halved, so the cells of a query never wrap onto each other.
    while (cells_[0] * cells_[1] * cells_[2] > capacity) {
        const size_t longer = cells_[2] > cells_[1] ? 2 : 1;
        cells_[cells_[0] >= slices * cells_[longer] ? 0 : longer] /= 2;
    }

    start_.reserve(static_cast<size_t>(capacity) + 2);
    start_.assign(static_cast<size_t>(cells_[0] * cells_[1] * cells_[2]) + 2, 0);
    slot_.resize(points.size());
    index_.resize(buffer_size(points.size()));
    for (auto& coordinates : sorted_) coordinates.resize(index_.size());

    parallel_tiles(points.size(), 2048, [&](size_t begin, size_t count, size_t) {
        for (size_t i = begin; i < begin + count; ++i) {
            auto cell = cell_of(points[i]);
            for (size_t axis = 0; axis < 3; ++axis)
                cell[axis] = wrapped(std::max<int64_t>(cell[axis], 0), cells_[axis]);
            slot_[i] = static_cast<uint32_t>((cell[2] * cells_[1] + cell[1]) * cells_[0] + cell[0]);
        }
    });
    for (const uint32_t slot : slot_) ++start_[slot + 2];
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
    const std::array<double, 3> place = place_of(center);
    const int64_t home_y = floor_of(place[1]), home_z = floor_of(place[2]);
    const auto squared_gap = [](double along, int64_t cell) {
        const double gap = std::max(std::abs(along - static_cast<double>(cell) - 0.5) - 0.5, 0.0);
        return gap * gap;
    };
    std::array<uint32_t, 36> ends;  // two for each of 9 rows, or four where one wraps
    size_t count = 0;
    const auto take = [&](int64_t from, int64_t to) {
        ends[count] = start_[static_cast<size_t>(from)];
        ends[count + 1] = start_[static_cast<size_t>(to) + 1];
        count += ends[count] != ends[count + 1] ? 2 : 0;
    };
    for (int64_t z = std::max<int64_t>(home_z - 1, 0); z <= std::min(home_z + 1, extent_[2] - 1); ++z) {
        for (int64_t y = std::max<int64_t>(home_y - 1, 0); y <= std::min(home_y + 1, extent_[1] - 1); ++y) {
            // Of each row of cells, the part that the ball cuts. The margin covers the rounding of distances.
            const double half = std::sqrt(std::max(1.0001 - squared_gap(place[1], y) - squared_gap(place[2], z), 0.0));
            const int64_t first = std::max<int64_t>(floor_of((place[0] - half) * slices_), 0),
                          last = std::min(floor_of((place[0] + half) * slices_), extent_[0] - 1);
            if (first > last || half == 0) continue;
            const int64_t row = (wrapped(z, cells_[2]) * cells_[1] + wrapped(y, cells_[1])) * cells_[0];
            const int64_t left = wrapped(first, cells_[0]), right = wrapped(last, cells_[0]);
            take(row + left, row + (left <= right ? right : cells_[0] - 1));
            if (left > right) take(row, row + right);
        }
    }
    if (count == 0) return {};
    return {buffer.data(), HWY_DYNAMIC_DISPATCH(select_near)(sorted_, index_.data(), {ends.data(), count}, center,
                                                             radius_, buffer.data())};
}

}  // namespace mote
#endif
