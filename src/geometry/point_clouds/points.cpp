#include "geometry/point_clouds/points.hpp"

#include "geometry/distances.hpp"

namespace mote {

std::vector<Vec3> thinned(std::span<const Vec3> cloud, size_t most) {
    std::vector<Vec3> kept;
    kept.reserve(std::min(most, cloud.size()));
    for (const size_t i : spread_indices(cloud.size(), most)) kept.push_back(cloud[i]);
    return kept;
}

Vec3 mean_of(std::span<const Vec3> points) {
    Vec3 sum;  // of offsets, to keep digits
    for (const Vec3& point : points) sum += point - points[0];
    return points[0] + sum / static_cast<float>(points.size());
}

}  // namespace mote
