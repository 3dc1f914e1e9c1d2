#include "geometry/sampling.hpp"

#include <algorithm>
#include <numbers>

#include "geometry/periodic_search.hpp"

namespace mote {
namespace {

/// The distance to the `rank`-th nearest distinct point, for up to `probes` of the points, sorted.
std::vector<float> neighbour_distances(std::span<const Vec3> points, size_t rank, size_t probes, Vec3 period) {
    std::vector<float> distances, nearest;
    probes = std::min(probes, points.size());
    for (size_t probe = 0; probe < probes; ++probe) {
        const Vec3 center = points[probe * points.size() / probes];
        nearest.assign(rank, INFINITY);
        for (const Vec3& point : points) {
            const float squared = squared_norm(minimum_image(point - center, period));
            if (squared >= nearest.back() || squared == 0) continue;
            nearest.pop_back();
            nearest.insert(std::ranges::upper_bound(nearest, squared), squared);
        }
        std::erase(nearest, INFINITY);
        if (!nearest.empty()) distances.push_back(std::sqrt(nearest.back()));
    }
    std::ranges::sort(distances);
    return distances;
}

}  // namespace

float estimate_spacing(std::span<const Vec3> points, int dimension, Vec3 period) {
    // Neighbours are weighted by the cube of this, so it gets as many probes as are cheap.
    const size_t probes = std::max<size_t>(101, 1'000'000 / (points.size() + 1));
    const std::vector<float> distances = neighbour_distances(points, static_cast<size_t>(dimension), probes, period);
    return distances.empty() ? 0 : distances[distances.size() / 2];
}

std::vector<float> estimate_areas(const Boundary& boundary, int dimension, float spacing, Vec3 period) {
    std::vector<float> area(boundary.size(), dimension == 3 ? spacing * spacing : spacing);
    const std::vector<float> distances = neighbour_distances(boundary.position, dimension == 3 ? 4 : 2, 41, period);
    if (distances.empty()) return area;

    // The window (1 - d²/R²)³ integrates to πR²/4 over a plane and to 32R/35 along a line.
    const float radius = 2.2F * distances[distances.size() * 4 / 5];
    const float integral = dimension == 3 ? std::numbers::pi_v<float> * radius * radius / 4 : 32 * radius / 35;
    PeriodicSearch search;
    search.build(boundary.position, radius, period);
    std::vector<uint32_t> buffer;
    for (size_t i = 0; i < boundary.size(); ++i) {
        float density = 0;
        search.each_image(boundary.position[i], buffer, [&](const PeriodicSearch::Image& image) {
            for (const uint32_t j : image.points) {
                const float inside = 1 - squared_norm(image.offset(j)) / (radius * radius);
                if (dot(boundary.normal[i], boundary.normal[j]) > -0.5F) density += inside * inside * inside;
            }
        });
        area[i] = integral / density;
    }
    return area;
}

}  // namespace mote
