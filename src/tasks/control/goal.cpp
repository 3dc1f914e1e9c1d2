#include "tasks/control/goal.hpp"

#include <numeric>

#include "core/random.hpp"
#include "geometry/distances.hpp"
#include "tasks/control/registration.hpp"

namespace mote {
namespace {

constexpr size_t most_cloud_points = 2048;

uint32_t nearest(std::span<const Vec3> points, Vec3 to) {
    const auto found = std::ranges::min_element(points, {}, [&](Vec3 point) { return squared_norm(point - to); });
    return static_cast<uint32_t>(found - points.begin());
}

bool keeps_edges(const Topology& topology, std::span<const Vec3> points) {
    double found = 0, rest = 0;
    for (const Edge edge : topology.edges) {
        found += norm(points[edge[1]] - points[edge[0]]);
        rest += topology.rest_length(edge);
    }
    return found < 2 * rest;
}

}  // namespace

GoalShape::GoalShape(std::vector<uint32_t> particles, std::vector<Vec3> points)
    : particles_(std::move(particles)), points_(std::move(points)) {
    if (ordered() || size() <= most_cloud_points) return;
    // Thinned at random, since every nth point of a grid would leave stripes.
    Random random{0};
    for (size_t k = 0; k < most_cloud_points; ++k) std::swap(points_[k], points_[k + random.below(size() - k)]);
    points_.resize(most_cloud_points);
}

GoalShape GoalShape::of_shape(const Scene& scene, std::vector<Vec3> points) {
    if (points.size() == scene.size() && keeps_edges(scene.topology, points)) {
        std::vector<uint32_t> all(scene.size());
        std::iota(all.begin(), all.end(), 0U);
        return {std::move(all), std::move(points)};
    }
    return {{}, std::move(points)};
}

double GoalShape::distance(std::span<const Vec3> position) const {
    if (!ordered()) return chamfer_distance(position, points_);
    double sum = 0;
    for (const auto& [particle, point, weight] : pairs(position)) sum += weight * norm(position[particle] - point);
    return sum;
}

std::vector<GoalShape::Pair> GoalShape::pairs(std::span<const Vec3> position) const {
    std::vector<Pair> all;
    all.reserve(size() + position.size());
    const float weight = (ordered() ? 1 : 0.5F) / static_cast<float>(size());
    for (size_t k = 0; k < size(); ++k)
        all.push_back({ordered() ? particles_[k] : nearest(position, points_[k]), points_[k], weight});
    if (ordered()) return all;
    for (uint32_t i = 0; i < position.size(); ++i)
        all.push_back({i, points_[nearest(points_, position[i])], 0.5F / static_cast<float>(position.size())});
    return all;
}

std::vector<Vec3> GoalShape::places(const Scene& scene, std::span<const Vec3> position) const {
    if (!ordered()) return lay_onto(scene, position, points_);
    std::vector<Vec3> places(position.begin(), position.end());
    Vec3 shift;
    for (const auto& [particle, point, weight] : pairs(position)) shift += weight * (point - position[particle]);
    for (Vec3& place : places) place += shift;
    for (size_t k = 0; k < size(); ++k) places[particles_[k]] = points_[k];
    return places;
}

}  // namespace mote
