#pragma once

#include "geometry/cell_list.hpp"

namespace mote {

/// A cell list over points and their images in a box that is centred on the origin and may repeat along each axis.
class PeriodicCells {
public:
    /// `period` is 0 on an axis that does not repeat, and otherwise at least the radius.
    PeriodicCells(float radius, Vec3 period) : radius_(radius), period_(period) {}

    void build(std::span<const Vec3> points) {
        images_.clear();
        owners_.clear();
        for (uint32_t i = 0; i < points.size(); ++i) add(wrap(points[i]), i);
        for (size_t axis = 0; axis < 3; ++axis) {
            if (period_[axis] > 0) repeat(axis);
        }
        cells_.build(images_, radius_);
    }

    Vec3 wrap(Vec3 point) const {
        for (size_t axis = 0; axis < 3; ++axis) {
            if (period_[axis] > 0) point[axis] -= period_[axis] * std::round(point[axis] / period_[axis]);
        }
        return point;
    }

    /// The images within the radius of a point that has been wrapped.
    std::span<const uint32_t> find(Vec3 center, std::vector<uint32_t>& buffer) const {
        return cells_.find(center, buffer);
    }

    Vec3 position(uint32_t image) const { return images_[image]; }
    uint32_t owner(uint32_t image) const { return owners_[image]; }

private:
    void add(Vec3 point, uint32_t owner) {
        images_.push_back(point);
        owners_.push_back(owner);
    }

    void repeat(size_t axis) {
        for (size_t i = 0, count = images_.size(); i < count; ++i) {
            for (const float side : {-1.0F, 1.0F}) {
                Vec3 image = images_[i];
                image[axis] += side * period_[axis];
                if (std::abs(image[axis]) < period_[axis] / 2 + radius_) add(image, owners_[i]);
            }
        }
    }

    float radius_;
    Vec3 period_;
    CellList cells_;
    std::vector<Vec3> images_;
    std::vector<uint32_t> owners_;
};

}  // namespace mote
