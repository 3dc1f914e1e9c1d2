#include "geometry/point_clouds/surface.hpp"

#include <algorithm>

#include "geometry/cell_list.hpp"
#include "geometry/distances.hpp"
#include "geometry/point_clouds/points.hpp"

namespace mote {
namespace {

/// The points near a place or, if there are none, those near the nearest.
class NearSearch {
public:
    NearSearch(std::span<const Vec3> points, float radius) : points_(points) { cells_.build(points, radius); }

    /// `least` is the squared distance of the nearest. Empty only if the points are not finite.
    std::span<const uint32_t> find(Vec3 place, float& least) {
        const auto squared = [&](Vec3 point) { return squared_norm(point - place); };
        std::span<const uint32_t> found = cells_.find(place, buffer_);
        if (found.empty()) found = cells_.find(std::ranges::min(points_, {}, squared), buffer_);
        least = INFINITY;
        for (const uint32_t i : found) least = std::min(least, squared(points_[i]));
        return found;
    }

private:
    std::span<const Vec3> points_;
    CellList cells_;
    std::vector<uint32_t> buffer_;
};

/// The weights of a triangle's corners at its nearest point.
Vec3 nearest_weights(const std::array<Vec3, 3>& corner, Vec3 point) {
    const Vec3 u = corner[1] - corner[0], v = corner[2] - corner[0], w = point - corner[0], normal = cross(u, v);
    const float b = dot(cross(w, v), normal) / squared_norm(normal),
                c = dot(cross(u, w), normal) / squared_norm(normal);
    if (b >= 0 && c >= 0 && b + c <= 1) return {1 - b - c, b, c};
    Vec3 best{1, 0, 0};
    float least = INFINITY;
    for (size_t from = 0; from < 3; ++from) {
        const size_t to = (from + 1) % 3;
        const Vec3 edge = corner[to] - corner[from], offset = point - corner[from];
        const float along = std::clamp(dot(offset, edge) / squared_norm(edge), 0.0F, 1.0F);
        if (const float squared = squared_norm(offset - along * edge); squared < least) {
            least = squared;
            best = {};
            best[from] = 1 - along;
            best[to] = along;
        }
    }
    return best;
}

std::vector<float> values_of(const Gaps& gaps) {
    std::vector<float> values(gaps.points.size());
    std::ranges::transform(gaps.points, values.begin(), &Gaps::Point::gap);
    return values;
}

}  // namespace

std::vector<float> Gaps::trust(float spacing) const {
    std::vector<float> weights = values_of(*this), sizes = weights;
    std::erase(sizes, 0.0F);
    for (float& size : sizes) size = std::abs(size);
    const float scale = std::max(0.1F * spacing, sizes.empty() ? 0 : 3 * quantile_of(sizes, 0.7));
    for (float& weight : weights) weight = weight == 0 ? 0 : 1 / (1 + weight * weight / (scale * scale));
    return weights;
}

Surface::Surface(const Scene& scene, std::span<const Vec3> start, std::span<const Vec3> first_cloud) : scene_(&scene) {
    const std::vector<float> gaps = values_of(match(start, thinned(first_cloud, 2048)));
    if (!scene.topology.faces.empty()) {
        sees_inside_ = !scene.topology.tets.empty() && !gaps.empty() && quantile_of(gaps, 0.1) < -0.6F * scene.spacing;
    } else if (gaps.empty()) {
        radius_ = 0.7F * scene.spacing;
    } else {
        // Within the body a point is at the mean of its neighbours, and on its surface it is well outside that.
        sees_inside_ = quantile_of(gaps, 0.15) < 0.3F * scene.spacing;
        radius_ = quantile_of(gaps, sees_inside_ ? 0.7 : 0.5);
    }
}

void Surface::match_faces(std::span<const Vec3> position, std::span<const Vec3> cloud, Gaps& gaps) const {
    const auto& faces = scene_->topology.faces;
    const auto corners = [&](size_t f) {
        return std::array{position[faces[f][0]], position[faces[f][1]], position[faces[f][2]]};
    };
    std::vector<Vec3> middles(faces.size()), normals(faces.size());
    for (size_t f = 0; f < faces.size(); ++f) {
        const std::array<Vec3, 3> x = corners(f);
        middles[f] = mean_of(x);
        normals[f] = normalized(cross(x[1] - x[0], x[2] - x[0]));
    }
    const float spacing = scene_->spacing;
    NearSearch search(middles, 1.5F * spacing);
    for (const Vec3& point : cloud) {
        float nearest_middle = 0, least = INFINITY;
        uint32_t face = 0;
        Vec3 weights, offset;
        for (const uint32_t f : search.find(point, nearest_middle)) {
            if (squared_norm(middles[f] - point) > nearest_middle + spacing * spacing) continue;
            const std::array<Vec3, 3> x = corners(f);
            const Vec3 w = nearest_weights(x, point), off = point - (w.x * x[0] + w.y * x[1] + w.z * x[2]);
            // Faces tie at an edge. Only the one that looks most directly at the point knows which side it is on.
            const float rank = squared_norm(off) - 0.01F * std::pow(dot(off, normals[f]), 2.0F);
            if (rank < least) std::tie(least, face, weights, offset) = std::tuple(rank, f, w, off);
        }
        const Vec3 outward = normals[face];
        const float gap = std::copysign(norm(offset), dot(offset, outward));
        const auto begin = static_cast<uint32_t>(gaps.shares.size());
        for (size_t k = 0; k < 3; ++k) gaps.shares.push_back({faces[face][k], weights[k]});
        gaps.points.push_back({point, std::abs(gap) > 1e-3F * spacing ? offset / gap : outward, gap, begin, begin + 3});
    }
}

void Surface::match_level_set(std::span<const Vec3> position, std::span<const Vec3> cloud, Gaps& gaps) const {
    const float width = 2 * scene_->spacing;
    NearSearch search(position, 1.25F * width);
    for (const Vec3& point : cloud) {
        const size_t begin = gaps.shares.size();
        float least = 0, total = 0;
        for (const uint32_t i : search.find(point, least)) {
            const float inside = 1 - (squared_norm(position[i] - point) - least) / (width * width);
            if (inside > 0.1F) total += gaps.shares.emplace_back(i, inside * inside * inside).weight;
        }
        Vec3 offset;
        for (auto& [i, weight] : std::span(gaps.shares).subspan(begin)) {
            weight /= total;
            offset += weight * (point - position[i]);
        }
        gaps.points.push_back({point, normalized(offset), norm(offset) - radius_, static_cast<uint32_t>(begin),
                               static_cast<uint32_t>(gaps.shares.size())});
    }
}

Gaps Surface::match(std::span<const Vec3> position, std::span<const Vec3> cloud) const {
    Gaps gaps;
    const bool meshed = !scene_->topology.faces.empty();
    meshed ? match_faces(position, cloud, gaps) : match_level_set(position, cloud, gaps);
    const float deepest = meshed ? 0.5F * scene_->spacing : 0.4F * radius_;
    for (Gaps::Point& point : gaps.points) {
        if (sees_inside_ && point.gap < -deepest) point = {point.position, {}, 0, 0, 0};
    }
    return gaps;
}

double Surface::distance(std::span<const Vec3> position, std::span<const Vec3> cloud) const {
    // Loose particles that scatter would hold every point of such a cloud inside.
    if (sees_inside_ && scene_->topology.faces.empty()) return chamfer_distance(position, cloud);
    double sum = 0;
    for (const Gaps::Point& point : match(position, cloud).points) sum += std::abs(point.gap);
    return sum / static_cast<double>(cloud.size());
}

}  // namespace mote
