#include "io/import/normals.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <deque>

#include "geometry/cell_list.hpp"
#include "geometry/sampling.hpp"

namespace mote {
namespace {

/// The distance from the visited places through free space, on a grid.
class FreeSpace {
public:
    FreeSpace(std::span<const Vec3> walls, std::span<const Vec3> visited, float pitch, int dimension)
        : cell_(pitch), axes_(static_cast<size_t>(dimension)) {
        constexpr double most_cells = 3e7;
        const Bounds bounds = bounds_of(walls);
        const auto along = [&](size_t axis) {
            return axis < axes_ ? std::floor(double{bounds.size()[axis]} / cell_) + 2 * margin + 2 : 1;
        };
        while (along(0) * along(1) * along(2) > most_cells) cell_ *= 1.25F;
        for (size_t axis = 0; axis < 3; ++axis) {
            size_[axis] = static_cast<size_t>(along(axis));
            if (axis < axes_) origin_[axis] = bounds.low[axis] - margin * cell_;
        }
        steps_.assign(size_[0] * size_[1] * size_[2], unreached);
        block(walls);
        flood(visited);
    }

    /// From a point in a wall, straight on until it is out, and then the shortest way.
    float way_out(Vec3 point, Vec3 direction) const {
        for (int step = 1; step <= 16; ++step) {
            const int32_t steps = steps_[index_of(point + (0.5F * static_cast<float>(step) * cell_) * direction)];
            if (steps != blocked) return static_cast<float>(steps) + 0.25F * static_cast<float>(step);
        }
        return unreached;
    }

    bool is_thin(Vec3 point, Vec3 direction) const {
        return steps_[index_of(point + 1.5F * cell_ * direction)] != blocked;
    }

private:
    static constexpr int32_t blocked = -1, unreached = 1 << 22;
    static constexpr float margin = 3;

    size_t index_of(Vec3 point) const {
        size_t index = 0;
        for (size_t axis = axes_; axis-- > 0;) {
            const float place = std::clamp(std::round((point[axis] - origin_[axis]) / cell_), 0.0F,
                                           static_cast<float>(size_[axis] - 1));
            index = index * size_[axis] + static_cast<size_t>(place);
        }
        return index;
    }

    /// Cells this near a sample leave no gap between samples one cell apart.
    void block(std::span<const Vec3> walls) {
        for (const Vec3& sample : walls) {
            const Vec3 place = (sample - origin_) / cell_,
                       low{std::floor(place.x), std::floor(place.y), std::floor(place.z)};
            for (size_t corner = 0; corner < size_t{1} << axes_; ++corner) {
                Vec3 node = low;
                for (size_t axis = 0; axis < axes_; ++axis) node[axis] += static_cast<float>(corner >> axis & 1U);
                if (norm(node - place) < 0.95F) steps_[index_of(origin_ + cell_ * node)] = blocked;
            }
        }
    }

    void flood(std::span<const Vec3> visited) {
        std::deque<size_t> front;
        const auto reach = [&](size_t index, int32_t steps) {
            if (steps_[index] != unreached) return;
            steps_[index] = steps;
            front.push_back(index);
        };
        // A particle that lies against a wall is in a blocked cell, but most are not.
        for (const Vec3& point : visited) reach(index_of(point), 0);
        for (; !front.empty(); front.pop_front()) {
            const size_t index = front.front();
            for (size_t axis = 0, stride = 1; axis < axes_; stride *= size_[axis++]) {
                const size_t place = index / stride % size_[axis];
                if (place > 0) reach(index - stride, steps_[index] + 1);
                if (place + 1 < size_[axis]) reach(index + stride, steps_[index] + 1);
            }
        }
    }

    float cell_;
    size_t axes_;
    Vec3 origin_;
    std::array<size_t, 3> size_{};
    std::vector<int32_t> steps_;
};

struct Across {
    Vec3 direction;  ///< out of a slab at its surface, and zero inside it
    bool sheet;      ///< a single layer, where the sign is open
};

Across direction_across(std::span<const Vec3> offsets, float radius, int dimension) {
    Eigen::Vector3f mean = Eigen::Vector3f::Zero();
    Eigen::Matrix3f moment = Eigen::Matrix3f::Zero();
    for (const Vec3& offset : offsets) {
        const Eigen::Vector3f scaled = Eigen::Vector3f(offset.x, offset.y, offset.z) / radius;
        mean += scaled / static_cast<float>(offsets.size());
        moment += scaled * scaled.transpose() / static_cast<float>(offsets.size());
    }
    if (dimension == 2) moment(2, 2) = 9;
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> axes(moment - mean * mean.transpose());
    const bool sheet = axes.eigenvalues()[0] < 0.12F * axes.eigenvalues()[1];
    if (!sheet && mean.norm() < 0.1F) return {};
    const Eigen::Vector3f across = sheet ? Eigen::Vector3f(axes.eigenvectors().col(0)) : Eigen::Vector3f(-mean);
    return {normalized({across.x(), across.y(), dimension == 3 ? across.z() : 0}), sheet};
}

/// The smallest neighbourhood that shows a direction keeps corners sharp.
Across direction_at(Vec3 point, std::span<const Vec3> points, std::span<const uint32_t> near, float pitch,
                    int dimension) {
    for (const float radius : {1.25F * pitch, 1.6F * pitch, 2.2F * pitch, 3 * pitch}) {
        std::vector<Vec3> offsets;
        for (const uint32_t j : near) {
            if (norm(points[j] - point) < radius) offsets.push_back(points[j] - point);
        }
        if (std::ssize(offsets) >= 2 * dimension - 1) return direction_across(offsets, radius, dimension);
    }
    return {};
}

/// With the images that lie just beyond the periodic sides, so that a wall has no rim there.
std::vector<Vec3> with_images(std::span<const Vec3> walls, const Box& box, float reach) {
    std::vector<Vec3> points(walls.begin(), walls.end());
    for (size_t axis = 0; axis < 3; ++axis) {
        if (!box.periodic[axis]) continue;
        const Bounds bounds = bounds_of(points);
        for (size_t i = 0, count = points.size(); i < count; ++i) {
            for (const Vec3 image : {points[i] - box.edges[axis], points[i] + box.edges[axis]}) {
                if (image[axis] > bounds.low[axis] - reach && image[axis] < bounds.high[axis] + reach)
                    points.push_back(image);
            }
        }
    }
    return points;
}

Vec3 towards_nearest(Vec3 point, std::span<const Vec3> visited) {
    return std::ranges::min(visited, {}, [&](Vec3 other) { return squared_norm(other - point); }) - point;
}

/// The first `count` points are the walls' own, and the others their images.
class NormalFinder {
public:
    NormalFinder(std::vector<Vec3> points, size_t count, float pitch)
        : points_(std::move(points)), normals_(points_.size()), count_(count), pitch_(pitch) {
        cells_.build(points_, 3 * pitch_);
    }

    /// Zero for a sample that shows no direction and has none to follow.
    std::vector<Vec3> find(std::span<const Vec3> visited, int dimension) && {
        follow_inwards(orient_surface(visited, dimension));
        normals_.resize(count_);
        return std::move(normals_);
    }

private:
    /// Returns the samples that got a normal, those nearest to the visited places first.
    std::deque<uint32_t> orient_surface(std::span<const Vec3> visited, int dimension) {
        const FreeSpace space(points_, visited, pitch_, dimension);
        const Bounds hull = bounds_of(points_);
        std::vector<float> way(count_);
        std::deque<uint32_t> settled;
        for (uint32_t i = 0; i < count_; ++i) {
            const Vec3 point = points_[i];
            const auto [direction, sheet] =
                direction_at(point, points_, cells_.find(point, buffer_), pitch_, dimension);
            if (direction == Vec3{}) continue;
            const float ahead = space.way_out(point, direction), behind = space.way_out(point, -direction);
            const bool faces_away =
                ahead == behind ? dot(towards_nearest(point, visited), direction) < 0 : behind < ahead;
            // The outside of a tank follows its inside, but the far side of an obstacle keeps its own normal. A corner
            // of a single layer looks like a slab whose way out is into the corner's back, and is as thin either way.
            Bounds beyond = hull;
            beyond.include(point + (pitch_ / 2) * direction);
            const bool turned =
                faces_away && (sheet || beyond.size() != hull.size() || space.is_thin(point, -direction));
            normals_[i] = turned ? -direction : direction;
            way[i] = turned ? behind : ahead;
            settled.push_back(i);
        }
        std::ranges::stable_sort(settled, {}, [&](uint32_t i) { return way[i]; });
        return settled;
    }

    /// Inner layers take the normal of the sample that lies before them.
    void follow_inwards(std::deque<uint32_t> settled) {
        for (; !settled.empty(); settled.pop_front()) {
            const uint32_t i = settled.front();
            for (const uint32_t j : cells_.find(points_[i], buffer_)) {
                const Vec3 offset = points_[j] - points_[i];
                if (normals_[j] != Vec3{} || norm(offset) > 1.6F * pitch_ ||
                    std::abs(dot(offset, normals_[i])) < 0.8F * norm(offset))
                    continue;
                normals_[j] = normals_[i];
                settled.push_back(j);
            }
        }
    }

    std::vector<Vec3> points_, normals_;
    size_t count_;
    float pitch_;
    CellList cells_;
    std::vector<uint32_t> buffer_;
};

}  // namespace

std::vector<Vec3> estimate_normals(std::span<const Vec3> walls, std::span<const Vec3> visited, const Box& box,
                                   int dimension) {
    const float measured = estimate_spacing(walls, dimension), pitch = measured > 0 ? measured : 1;
    std::vector<Vec3> normals =
        NormalFinder(with_images(walls, box, 4 * pitch), walls.size(), pitch).find(visited, dimension);
    for (size_t i = 0; i < walls.size(); ++i) {
        if (normals[i] == Vec3{}) normals[i] = normalized(towards_nearest(walls[i], visited));
        if (normals[i] == Vec3{}) normals[i] = {0, 1, 0};
    }
    return normals;
}

}  // namespace mote
