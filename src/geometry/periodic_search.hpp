#pragma once

#include "geometry/cell_list.hpp"

// Space that repeats along some of the axes. A `period` holds the length of each such axis, and 0 for the others.
namespace mote {

/// The multiples of the period that are nearest to an offset.
inline Vec3 whole_periods(Vec3 offset, Vec3 period) {
    const auto whole = [](float along, float length) { return length > 0 ? length * std::rint(along / length) : 0; };
    return {whole(offset.x, period.x), whole(offset.y, period.y), whole(offset.z, period.z)};
}

inline Vec3 minimum_image(Vec3 offset, Vec3 period) { return offset - whole_periods(offset, period); }

/// A centre for the box, such that its sides pass where there are few points. It moves with the points, and does not
/// depend on their images. It is 0 along an axis that does not repeat.
Vec3 periodic_center(std::span<const Vec3> points, Vec3 period, float spacing);

/// Finds the points within a fixed radius, across the sides. Points and centres may be in any image.
class PeriodicSearch {
public:
    /// Images further than this many boxes away are not found, whatever the radius.
    static constexpr int most_boxes = 8;

    /// The points in reach in one image of the box.
    struct Image {
        std::span<const uint32_t> points;
        const Vec3* positions;
        Vec3 center;
        bool home;  ///< the image that holds the centre

        Vec3 offset(uint32_t point) const { return positions[point] - center; }

        /// For a search around the point `own`, whose other images are neighbours like any other.
        bool is_self(uint32_t point, size_t own) const { return home && point == own; }
    };

    /// Allocates only when there are more points than before. `slices` is that of CellList::build.
    void build(std::span<const Vec3> points, float radius, Vec3 period, int slices = 4);

    /// Calls visit(image) for each image of the box with points in reach. A point is in several if the radius is
    /// over half the period.
    template <class Visit>
    void each_image(Vec3 center, std::vector<uint32_t>& buffer, const Visit& visit) const {
        walk(repeats_ ? reach(center, most_boxes) : Reach{center}, buffer, visit);
    }

    /// The points that have an image in reach, each once.
    std::span<const uint32_t> find(Vec3 center, std::vector<uint32_t>& buffer) const {
        return repeats_ ? find_across(center, buffer) : cells_.find(center, buffer);
    }

    /// The image of a point that is nearest to `near`.
    Vec3 position(uint32_t point, Vec3 near) const {
        return repeats_ ? points_[point] + whole_periods(near - points_[point], period_) : points_[point];
    }

    /// The room that searches need for this many points.
    static size_t buffer_size(size_t points) { return CellList::buffer_size(points) + 2 * points; }

private:
    /// A wrapped centre, and the boxes that its ball touches along each axis.
    struct Reach {
        Vec3 center;
        std::array<int, 3> first{}, last{};
    };

    Reach reach(Vec3 center, int most) const;
    std::span<const uint32_t> find_across(Vec3 center, std::vector<uint32_t>& buffer) const;

    template <class Visit>
    void walk(const Reach& reach, std::vector<uint32_t>& buffer, const Visit& visit) const {
        for (int z = reach.first[2]; z <= reach.last[2]; ++z) {
            for (int y = reach.first[1]; y <= reach.last[1]; ++y) {
                for (int x = reach.first[0]; x <= reach.last[0]; ++x) {
                    const Vec3 from =
                        reach.center - Vec3{static_cast<float>(x) * period_.x, static_cast<float>(y) * period_.y,
                                            static_cast<float>(z) * period_.z};
                    const auto found = cells_.find(from, buffer);
                    if (!found.empty()) visit(Image{found, points_.data(), from, x == 0 && y == 0 && z == 0});
                }
            }
        }
    }

    CellList cells_;
    std::vector<Vec3> points_;  ///< wrapped into the box around the origin
    Vec3 period_;
    float radius_ = 1;
    bool repeats_ = false;
};

}  // namespace mote
