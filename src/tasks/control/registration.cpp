#include "tasks/control/registration.hpp"

#include <numeric>

#include "core/random.hpp"
#include "geometry/distances.hpp"
#include "tasks/control/body.hpp"

namespace mote {
namespace {

constexpr int rounds = 80, slices = 12, sweeps = 10;
constexpr size_t most_corners = 4;  // to fold by

/// Sliced optimal transport: along a random axis, each point is sent to the cloud's point of the same rank. This is
/// half of the way, on average over some axes.
std::vector<Vec3> transport(std::span<const Vec3> points, std::span<const Vec3> cloud, Random& random) {
    std::vector<Vec3> moves(points.size());
    std::vector<std::pair<float, uint32_t>> ours(points.size());
    std::vector<float> theirs(std::min(cloud.size(), points.size()));
    for (int slice = 0; slice < slices; ++slice) {
        const Vec3 axis = normalized(random.normal_vector());
        for (uint32_t i = 0; i < points.size(); ++i) ours[i] = {dot(points[i], axis), i};
        for (size_t k = 0; k < theirs.size(); ++k)
            theirs[k] = dot(cloud[theirs.size() == cloud.size() ? k : random.below(cloud.size())], axis);
        std::ranges::sort(ours);
        std::ranges::sort(theirs);
        for (size_t rank = 0; rank < ours.size(); ++rank) {
            const float way = theirs[(2 * rank + 1) * theirs.size() / (2 * ours.size())] - ours[rank].first;
            moves[ours[rank].second] += 1.5F / slices * way * axis;
        }
    }
    return moves;
}

/// Transport alone would shred the body, so its moves are smoothed along the edges, and the edges then restored.
std::vector<Vec3> settle(const Topology& topology, std::vector<Vec3> x, std::span<const Vec3> cloud) {
    Random random{0};
    for (int round = 0; round < rounds; ++round) {
        std::vector<Vec3> moves = transport(x, cloud, random);
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            for (const auto [a, b] : topology.edges) {
                const Vec3 evening = 0.14F * (moves[b] - moves[a]);
                moves[a] += evening;
                moves[b] -= evening;
            }
        }
        for (size_t i = 0; i < x.size(); ++i) x[i] += moves[i];
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            for (const auto [a, b] : topology.edges) {
                const Vec3 edge = x[b] - x[a], excess = edge - topology.rest_length({a, b}) * normalized(edge);
                x[a] += 0.2F * excess;
                x[b] -= 0.2F * excess;
            }
        }
    }
    return x;
}

/// How far it is from the cloud, and from its own shape.
double misfit(const Topology& topology, std::span<const Vec3> x, std::span<const Vec3> cloud) {
    double stretch = 0;
    for (const auto [a, b] : topology.edges) stretch += std::abs(norm(x[b] - x[a]) - topology.rest_length({a, b}));
    return chamfer_distance(x, cloud) + 2 * stretch / static_cast<double>(topology.edges.size());
}

/// Mirrors, through the middle, the half towards each corner and towards each side.
std::vector<std::vector<Vec3>> folded_in_half(const Scene& scene, std::span<const Vec3> position) {
    const std::vector<uint32_t> corners = free_corners(scene);
    if (corners.size() > most_corners) return {};
    const Vec3 middle = std::accumulate(position.begin(), position.end(), Vec3{}) / static_cast<float>(position.size());
    std::vector<std::vector<Vec3>> poses;
    for (size_t a = 0; a < corners.size(); ++a) {
        for (size_t b = 0; b <= a; ++b) {
            const Vec3 towards = position[corners[a]] + position[corners[b]] - 2 * middle, axis = normalized(towards);
            if (norm(towards) < scene.spacing) continue;
            for (Vec3& x : poses.emplace_back(position.begin(), position.end()))
                x -= 2 * std::max(dot(x - middle, axis), 0.0F) * axis;
        }
    }
    return poses;
}

}  // namespace

std::vector<Vec3> lay_onto(const Scene& scene, std::span<const Vec3> position, std::span<const Vec3> cloud) {
    const Topology& topology = scene.topology;
    const auto travel = [&](std::span<const Vec3> x) {
        const auto way = [](Vec3 a, Vec3 b) { return norm(a - b); };
        return std::inner_product(x.begin(), x.end(), position.begin(), 0.0F, std::plus(), way) /
               static_cast<float>(x.size());
    };
    std::vector<std::vector<Vec3>> poses = folded_in_half(scene, position);
    poses.emplace_back(position.begin(), position.end());
    for (std::vector<Vec3>& pose : poses) pose = settle(topology, std::move(pose), cloud);
    // Of poses that fit about as well, the nearest wins.
    return std::ranges::min(poses, {},
                            [&](const auto& pose) { return misfit(topology, pose, cloud) + 0.01 * travel(pose); });
}

}  // namespace mote
