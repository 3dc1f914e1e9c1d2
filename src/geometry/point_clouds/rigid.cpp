#include "geometry/point_clouds/rigid.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "geometry/kabsch.hpp"
#include "geometry/point_clouds/points.hpp"
#include "geometry/walls.hpp"

namespace mote {
namespace {

float radius_of(std::span<const Vec3> points, Vec3 center) {
    float sum = 0;
    for (const Vec3& point : points) sum += squared_norm(point - center);
    return std::sqrt(sum / static_cast<float>(points.size()));
}

/// Follows a body through its first clouds.
class RigidFollower {
public:
    RigidFollower(const Scene& scene, std::span<const Vec3> start, std::span<const Vec3> first_cloud)
        : scene_(scene), surface_(scene, start, first_cloud), start_(start), total_{mean_of(start), {}, {}} {
        walls_.build(scene.boundary, 2 * scene.spacing, scene.dimension);
    }

    /// The move from the start, searched from `guess`.
    RigidMove find(std::span<const Vec3> cloud, RigidMove guess) {
        total_ = guess;
        for (int round = 0; round < 20; ++round) {
            const std::span<const Vec3> position = moved();
            const RigidMove step = rigid_step(surface_.match(position, cloud), position, scene_.spacing);
            total_.shift += step.shift;
            total_.turn += step.turn;
            if (norm(step.rate_at(position[0])) < 0.01F * scene_.spacing) break;
        }
        return total_;
    }

    /// In the place that was last found.
    bool touches_wall() {
        return std::ranges::any_of(moved(), [&](Vec3 point) {
            const auto gap = walls_.gap(point, buffer_);
            return gap && gap->distance < (scene_.topology.faces.empty() ? 0.8F : 0.4F) * scene_.spacing;
        });
    }

private:
    std::span<const Vec3> moved() {
        moved_.assign(start_.begin(), start_.end());
        total_.apply(moved_);
        return moved_;
    }

    const Scene& scene_;
    Surface surface_;
    std::span<const Vec3> start_;
    RigidMove total_;
    std::vector<Vec3> moved_;
    Walls walls_;
    std::vector<uint32_t> buffer_;
};

}  // namespace

void RigidMove::apply(std::span<Vec3> points, float share) const {
    const Basis turned = Basis{}.turned(normalized(turn), share * norm(turn));
    for (Vec3& point : points) point += share * shift + (turned.to_world(point - center) - (point - center));
}

RigidMove rigid_step(const Gaps& gaps, std::span<const Vec3> position, float spacing) {
    constexpr double damping = 0.01;
    using Vector6 = Eigen::Matrix<double, 6, 1>;
    const Vec3 center = mean_of(position);
    const float radius = std::max(radius_of(position, center), spacing);
    const std::vector<float> trust = gaps.trust(spacing);
    Eigen::Matrix<double, 6, 6> curvature = Eigen::Matrix<double, 6, 6>::Zero();
    Vector6 slope = Vector6::Zero();
    double total = 1;
    for (size_t k = 0; k < trust.size(); ++k) {
        const Gaps::Point& point = gaps.points[k];
        const Vec3 n = point.normal, lever = cross(point.position - center, n) / radius;
        const Vector6 row{n.x, n.y, n.z, lever.x, lever.y, lever.z};
        curvature += trust[k] * row * row.transpose();
        slope += trust[k] * point.gap * row;
        total += trust[k];
    }
    curvature.diagonal().array() += damping * total;
    const Eigen::Matrix<float, 6, 1> step = curvature.llt().solve(slope).cast<float>();
    return {center, {step[0], step[1], step[2]}, Vec3{step[3], step[4], step[5]} / radius};
}

Vec3 carried(Vec3 point, std::span<const Vec3> from, std::span<const Vec3> to) {
    const CentredPoints before(from), after(to);
    const Eigen::Vector3d offset = Eigen::Vector3d(point.x, point.y, point.z) - before.center;
    const Eigen::Vector3f moved = (after.center + before.rotation_to(after, 1e-4) * offset).cast<float>();
    return {moved.x(), moved.y(), moved.z()};
}

std::vector<Vec3> estimate_velocity(const Scene& scene, std::span<const Vec3> start,
                                    std::span<const std::vector<Vec3>> clouds) {
    constexpr size_t most_frames = 8, most_points = 1024;
    std::vector<Vec3> velocity(start.size());
    if (!scene.prescribed.empty() || clouds.size() < 2) return velocity;
    RigidFollower follower(scene, start, clouds[0]);
    const Vec3 center = mean_of(start);
    const RigidMove first = follower.find(thinned(clouds[0], most_points), {center, {}, {}});
    const auto dt = static_cast<float>(scene.dt);
    const Vec3 fall = follower.touches_wall() ? Vec3{} : (0.5F * dt * dt) * scene.gravity;

    // Least squares for the move in one step, through the origin.
    RigidMove sum{center, {}, {}}, step = sum;
    float squares = 0;
    for (size_t frame = 1; frame < std::min(clouds.size(), most_frames); ++frame) {
        if (clouds[frame].empty()) continue;
        const auto k = static_cast<float>(frame);
        const RigidMove base{center, first.shift + k * k * fall, first.turn};
        const RigidMove found = follower.find(thinned(clouds[frame], most_points),
                                              {center, base.shift + k * step.shift, base.turn + k * step.turn});
        const bool touching = follower.touches_wall();
        if (touching && squares > 0) break;
        sum.shift += k * (found.shift - base.shift);
        sum.turn += k * (found.turn - base.turn);
        squares += k * k;
        step = {center, sum.shift / squares, sum.turn / squares};
        if (touching) break;
    }
    std::ranges::transform(start, velocity.begin(), [&](Vec3 point) { return step.rate_at(point) / dt; });
    if (radius_of(velocity, {}) * dt < 0.04F * scene.spacing) std::ranges::fill(velocity, Vec3{});
    return velocity;
}

}  // namespace mote
