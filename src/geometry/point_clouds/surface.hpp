#pragma once

#include <span>
#include <vector>

#include "core/scene.hpp"

// The set distance. It runs from each point of a cloud to the body's surface, and not back, so that what a camera
// does not see costs nothing.
namespace mote {

/// Each point's gap to the surface, as a linear function of the particles near their present places:
///     gap(x + d) = gap - normal . sum(weight d[particle]).
struct Gaps {
    struct Share {
        uint32_t particle;
        float weight;  ///< those of a point add up to 1
    };
    struct Point {
        Vec3 position, normal;
        float gap;  ///< negative inside the body
        uint32_t begin, end;
    };

    std::vector<Point> points;  ///< one for each of the cloud's; one that says nothing has a zero normal and gap
    std::vector<Share> shares;

    std::span<const Share> shares_of(const Point& point) const {
        return std::span(shares).subspan(point.begin, point.end - point.begin);
    }

    /// For least squares: near 1 for the usual gaps, and near 0 for outliers (Cauchy's weights).
    std::vector<float> trust(float spacing) const;
};

/// The surface of a scene's particles: its faces or, without any, the level set of Zhu and Bridson (2005), whose
/// radius is fitted to the first cloud. The scene must outlive it.
class Surface {
public:
    Surface(const Scene& scene, std::span<const Vec3> start, std::span<const Vec3> first_cloud);

    Gaps match(std::span<const Vec3> position, std::span<const Vec3> cloud) const;

    /// The mean size of the gaps. The cloud must not be empty.
    double distance(std::span<const Vec3> position, std::span<const Vec3> cloud) const;

    /// Whether the clouds also have points inside the body, as from tracers or a tomograph. Those are not matched.
    bool sees_inside() const { return sees_inside_; }

private:
    void match_faces(std::span<const Vec3> position, std::span<const Vec3> cloud, Gaps& gaps) const;
    void match_level_set(std::span<const Vec3> position, std::span<const Vec3> cloud, Gaps& gaps) const;

    const Scene* scene_;
    float radius_ = 0;
    bool sees_inside_ = false;
};

}  // namespace mote
