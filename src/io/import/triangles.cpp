#include "io/import/triangles.hpp"

#include <algorithm>

namespace mote {
namespace {

/// How far a length may be off in text with six digits.
float rounding_of(std::span<const Vec3> points) {
    float furthest = 0;
    for (const Vec3 point : points) furthest = std::max(furthest, norm(point));
    return 3e-5F * furthest;
}

std::vector<float> sorted_edge_lengths(const Frame& mesh) {
    std::vector<float> lengths;
    for (const auto& face : mesh.cells.faces) {
        for (size_t k = 0; k < 3; ++k)
            lengths.push_back(norm(mesh.position[face[k]] - mesh.position[face[(k + 1) % 3]]));
    }
    std::ranges::sort(lengths);
    return lengths;
}

/// Of the three corners that each span starts with.
bool are_congruent(std::span<const Vec3> a, std::span<const Vec3> b, float rounding) {
    for (size_t k = 0; k < 3; ++k) {
        if (std::abs(norm(a[k] - a[(k + 1) % 3]) - norm(b[k] - b[(k + 1) % 3])) > rounding) return false;
    }
    return true;
}

float gap_between(std::span<const Vec3> a, std::span<const Vec3> b) {
    return std::max({norm(a[0] - b[0]), norm(a[1] - b[1]), norm(a[2] - b[2])});
}

/// Whether each triangle has kept its shape, and the corners that met still meet.
bool is_in_order(std::span<const Vec3> corners, std::span<const Vec3> last, float rounding) {
    std::map<std::array<float, 3>, size_t> first_at;
    for (size_t i = 0; i < corners.size(); ++i) {
        if (i % 3 == 0 && !are_congruent(corners.subspan(i), last.subspan(i), rounding)) return false;
        const size_t met = first_at.try_emplace({last[i].x, last[i].y, last[i].z}, i).first->second;
        if (norm(corners[i] - corners[met]) > rounding) return false;
    }
    return true;
}

/// Triangles by their first corner's place along an axis that no wall is likely to be square to.
class TrianglePool {
public:
    TrianglePool(std::span<const Vec3> corners, float rounding) : corners_(corners), rounding_(rounding) {
        for (size_t i = 0; i < corners.size(); i += 3) left_.emplace(along(corners[i]), i);
    }

    /// The corners of the nearest one of that shape. Empty if there is none.
    std::span<const Vec3> take(std::span<const Vec3> shape, std::span<const Vec3> place) {
        const float from = along(place[0]);
        auto best = left_.end();
        float least = INFINITY;
        const auto consider = [&](auto entry) {
            const std::span<const Vec3> own = corners_.subspan(entry->second);
            if (const float gap = gap_between(own, place); gap < least && are_congruent(own, shape, rounding_)) {
                least = gap;
                best = entry;
            }
        };
        const auto start = left_.lower_bound(from);
        for (auto up = start, down = start;;) {
            const bool above = up != left_.end() && up->first - from < least,
                       below = down != left_.begin() && from - std::prev(down)->first < least;
            if (!above && !below) break;
            if (above) consider(up++);
            if (below) consider(--down);
        }
        return best == left_.end() ? std::span<const Vec3>() : corners_.subspan(left_.extract(best).mapped(), 3);
    }

private:
    static float along(Vec3 point) { return dot(point, Vec3{0.48F, 0.6F, 0.64F}); }

    std::span<const Vec3> corners_;
    float rounding_;
    std::multimap<float, size_t> left_;
};

}  // namespace

Topology unwelded(std::vector<std::array<uint32_t, 3>> faces, std::span<const Vec3> vertices) {
    Topology mesh{{}, {}, std::move(faces), {}};
    for (auto& face : mesh.faces) {
        for (uint32_t& corner : face) {
            mesh.rest.push_back(vertices[corner]);
            corner = static_cast<uint32_t>(mesh.rest.size() - 1);
        }
    }
    return mesh;
}

bool have_same_edges(const Frame& first, const Frame& second) {
    if (!std::ranges::all_of(first.position, is_finite) || !std::ranges::all_of(second.position, is_finite))
        return false;
    const float rounding = std::max(rounding_of(first.position), rounding_of(second.position));
    return std::ranges::equal(sorted_edge_lengths(first), sorted_edge_lengths(second),
                              [&](float a, float b) { return std::abs(a - b) <= rounding; });
}

void restore_order(std::vector<Vec3>& corners, std::span<const Vec3> last, std::span<const Vec3> expected) {
    if (!std::ranges::all_of(corners, is_finite) || !std::ranges::all_of(last, is_finite)) return;
    const float rounding = std::max(rounding_of(corners), rounding_of(last));
    if (is_in_order(corners, last, rounding)) return;
    TrianglePool pool(corners, rounding);
    std::vector<Vec3> ordered;
    for (size_t i = 0; i < corners.size(); i += 3) {
        const std::span<const Vec3> match = pool.take(last.subspan(i), expected.subspan(i));
        if (match.empty()) return;  // the mesh deforms, so its order is all there is to go by
        ordered.insert(ordered.end(), match.begin(), match.end());
    }
    corners = std::move(ordered);
}

}  // namespace mote
