#include "geometry/point_clouds/resampling.hpp"

#include <algorithm>

#include "geometry/cell_list.hpp"
#include "geometry/curve.hpp"
#include "geometry/point_clouds/points.hpp"
#include "geometry/point_clouds/rigid.hpp"
#include "geometry/point_clouds/warp.hpp"

namespace mote {
namespace {

size_t nearest_of(std::span<const Vec3> points, Vec3 place) {
    const auto squared = [&](Vec3 point) { return squared_norm(point - place); };
    return static_cast<size_t>(std::ranges::min_element(points, {}, squared) - points.begin());
}

/// Moves each particle to the mean of the samples that are nearest to it.
void relax(std::vector<Vec3>& particles, std::span<const Vec3> samples, float spacing) {
    CellList cells;
    cells.build(particles, 1.5F * spacing);
    std::vector<uint32_t> buffer;
    std::vector<Vec3> sums(particles.size());
    std::vector<float> counts(particles.size());
    for (const Vec3& sample : samples) {
        const auto near = cells.find(sample, buffer);
        if (near.empty()) continue;
        const uint32_t owner =
            std::ranges::min(near, {}, [&](uint32_t i) { return squared_norm(particles[i] - sample); });
        sums[owner] += sample - particles[owner];
        ++counts[owner];
    }
    for (size_t i = 0; i < particles.size(); ++i) particles[i] += sums[i] / std::max(counts[i], 1.0F);
}

/// Shortens the moves around each tetrahedron that would end with less than its least volume.
void move_safely(Topology& mesh, std::vector<Vec3> moves, std::span<const float> least_volumes) {
    std::vector<Vec3> moved(moves.size());
    for (int round = 0; round < 40; ++round) {
        for (size_t i = 0; i < moves.size(); ++i) moved[i] = mesh.rest[i] + moves[i];
        bool safe = true;
        for (size_t t = 0; t < mesh.tets.size(); ++t) {
            if (signed_volume(moved, mesh.tets[t]) >= least_volumes[t]) continue;
            safe = false;
            for (const uint32_t i : mesh.tets[t]) moves[i] = (round < 6 ? 0.7F : 0) * moves[i];
        }
        if (!safe) continue;
        mesh.rest = moved;
        return;
    }
}

}  // namespace

std::vector<Vec3> spread_particles(const Hull& hull, float spacing) {
    constexpr size_t samples_each = 27;
    const std::vector<Vec3> samples = hull.fill(spacing / 3);
    if (samples.size() < samples_each) return {};
    CurveOrder curve;
    curve.sort(samples, spacing / 3);
    std::vector<Vec3> particles(samples.size() / samples_each);
    for (size_t i = 0; i < particles.size(); ++i)
        particles[i] = samples[curve.order()[i * samples_each + samples_each / 2]];
    for (int round = 0; round < 20; ++round) relax(particles, samples, spacing);
    return particles;
}

void fit_to_scan(Scene& scene, std::span<const Vec3> scan) {
    Topology& mesh = scene.topology;
    std::vector<float> least_volumes(mesh.tets.size());
    std::ranges::transform(mesh.tets, least_volumes.begin(),
                           [&](const auto& tet) { return 0.6F * signed_volume(mesh.rest, tet); });
    const std::vector<Vec3> points = thinned(scan, 16 * mesh.faces.size());
    const Surface surface(scene, mesh.rest, points);
    for (int round = 0; round < 6; ++round) {
        Warp warp(scene, mesh.rest);
        warp.close_gaps(surface.match(mesh.rest, points));
        warp.keep_offsets(mesh.edges, 0.1F);
        move_safely(mesh, warp.solve(30), least_volumes);
    }
}

Gripper::Gripper(std::span<const Vec3> particles, std::span<const Vec3> points, float spacing)
    : particles_(particles.size()), first_(points.begin(), points.end()) {
    std::vector<float> reach(particles.size(), spacing / 2);
    for (const Vec3& point : points) {
        const size_t i = nearest_of(particles, point);
        if (norm(particles[i] - point) < spacing) reach[i] = spacing;
    }
    for (size_t i = 0; i < particles.size() && !points.empty(); ++i) {
        const Vec3 nearest = points[nearest_of(points, particles[i])];
        if (norm(nearest - particles[i]) > reach[i]) continue;
        Held& held = held_.emplace_back(Held{i, particles[i], {}});
        for (size_t k = 0; k < points.size(); ++k) {
            if (norm(points[k] - nearest) < 1.5F * spacing) held.points.push_back(k);
        }
    }
}

std::vector<uint8_t> Gripper::flags() const {
    std::vector<uint8_t> flags(held_.empty() ? 0 : particles_);
    for (const Held& held : held_) flags[held.particle] = 1;
    return flags;
}

std::vector<Vec3> Gripper::carry(std::span<const Vec3> points) const {
    std::vector<Vec3> places(held_.size());
    std::ranges::transform(held_, places.begin(), [&](const Held& held) {
        std::vector<Vec3> from, to;
        for (const size_t k : held.points) {
            from.push_back(first_[k]);
            to.push_back(points[k]);
        }
        return carried(held.start, from, to);
    });
    return places;
}

}  // namespace mote
