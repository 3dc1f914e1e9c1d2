#include "geometry/walls.hpp"

#include <algorithm>

namespace mote {
namespace {

/// The walls that a point faces, among the samples near it.
struct Search {
    const Boundary& boundary;
    const PeriodicSearch& all;
    int dimension;
    Vec3 point;
    std::span<const uint32_t> samples;

    Vec3 position(uint32_t sample) const { return all.position(sample, point); }
    float height(Vec3 of, uint32_t sample) const { return dot(of - position(sample), boundary.normal[sample]); }
    float pitch(uint32_t sample) const { return pitch_of(boundary.area[sample], dimension); }
    float above(uint32_t sample) const { return height(point, sample); }
    float squared_distance(uint32_t sample) const { return squared_norm(point - position(sample)); }
    bool unlike(uint32_t a, uint32_t b) const { return dot(boundary.normal[a], boundary.normal[b]) < 0.9F; }

    /// The nearest sample, if the point is not beyond that wall's edge.
    std::optional<uint32_t> wall() const {
        if (samples.empty()) return std::nullopt;
        uint32_t nearest = std::ranges::min(samples, {}, [&](uint32_t sample) { return squared_distance(sample); });
        if (above(nearest) < 0) nearest = way_out(nearest);
        const float depth = -above(nearest), reach = 1.25F * pitch(nearest);
        return squared_distance(nearest) - depth * depth > reach * reach ? std::nullopt : std::optional(nearest);
    }

    /// At a sharp edge the nearest sample may be of the wrong face. The right one has the point furthest out.
    uint32_t way_out(uint32_t nearest) const {
        const float limit = squared_distance(nearest) + pitch(nearest) * pitch(nearest);
        uint32_t best = nearest;
        for (const uint32_t sample : samples) {
            if (squared_distance(sample) < limit && above(sample) > above(best) && unlike(sample, nearest) &&
                height(position(sample), nearest) < 0 && height(position(nearest), sample) < 0) {
                best = sample;
            }
        }
        return best;
    }
};

}  // namespace

void Walls::build(const Boundary& boundary, float radius, int dimension, Vec3 period) {
    boundary_ = &boundary;
    dimension_ = dimension;
    const float widest_pitch = boundary.empty() ? 0 : pitch_of(std::ranges::max(boundary.area), dimension);
    samples_.build(boundary.position, std::max(radius, 1.25F * widest_pitch), period);
}

std::optional<Walls::Gap> Walls::gap(Vec3 point, std::vector<uint32_t>& buffer) const {
    return gap_among(point, samples_.find(point, buffer));
}

std::optional<Walls::Gap> Walls::gap_among(Vec3 point, std::span<const uint32_t> near) const {
    const Search search{*boundary_, samples_, dimension_, point, near};
    const auto sample = search.wall();
    if (!sample) return std::nullopt;
    return Gap{search.above(*sample), *sample};
}

Walls::Tangent Walls::tangent(Vec3 point, std::span<const uint32_t> near, uint32_t sample, float spacing) const {
    const Boundary& boundary = *boundary_;
    const float nearest_squared = squared_norm(samples_.position(sample, point) - point),
                width = 1.5F * spacing * spacing;
    float weights = 0, along_own = 0;
    Vec3 normals, offsets;
    for (const uint32_t k : near) {
        const Vec3 offset = point - samples_.position(k, point);
        const float inside = 1 - (squared_norm(offset) - nearest_squared) / width;
        if (inside <= 0 || dot(boundary.normal[k], boundary.normal[sample]) < alike) continue;
        const float weight = boundary.area[k] * inside * inside * inside;
        weights += weight;
        normals += weight * boundary.normal[k];
        offsets += weight * offset;
        along_own += weight * dot(offset, boundary.normal[k]);
    }
    const Vec3 normal = normalized(normals);
    return {normal, (along_own + dot(offsets, normal)) / (2 * weights), sample};
}

}  // namespace mote
