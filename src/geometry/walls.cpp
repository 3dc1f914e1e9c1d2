#include "geometry/walls.hpp"

#include <algorithm>
#include <bit>

namespace mote {
namespace {

constexpr size_t most_turns = 24;  // a narrow wedge takes many

float pitch_of(float area, int dimension) { return dimension == 3 ? std::sqrt(area) : area; }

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

    /// There must be one.
    uint32_t closest() const {
        uint64_t least = UINT64_MAX;  // floats that are not negative are ordered like their bits
        for (const uint32_t sample : samples) {
            least = std::min(least, uint64_t{std::bit_cast<uint32_t>(squared_distance(sample))} << 32 | sample);
        }
        return static_cast<uint32_t>(least);
    }

    /// Any other sample acts only on a point that comes within `margin` of it, or passes it.
    Walls::Clearing clearing(float radius, float margin, float clearance) const {
        if (samples.empty()) return {point, {}, radius - margin, 0};
        const uint32_t own = closest();
        const Vec3 normal = boundary.normal[own];
        const float height = above(own);
        float least = radius * radius;
        for (const uint32_t sample : samples) {
            const Vec3 offset = point - position(sample);
            if (boundary.normal[sample] != normal || std::abs(dot(offset, normal) - height) > 1e-4F * radius) {
                least = std::min(least, squared_norm(offset));
            }
        }
        return {point, normal, std::max(std::sqrt(least) - margin, 0.0F), height - clearance};
    }

    /// The nearest sample that forms a hollow with each of `others`, if the point is not beyond that wall's edge.
    std::optional<uint32_t> wall(std::span<const uint32_t> others) const {
        float least = INFINITY;
        uint32_t nearest = 0;
        for (const uint32_t sample : samples) {
            const auto forms_hollow = [&](uint32_t other) {
                return unlike(sample, other) && height(position(sample), other) > 0;
            };
            const float squared = squared_distance(sample);
            if (squared >= least || (!others.empty() && !std::ranges::all_of(others, forms_hollow))) continue;
            least = squared;
            nearest = sample;
        }
        if (least == INFINITY) return std::nullopt;
        if (above(nearest) < 0) nearest = way_out(nearest);
        const float depth = -above(nearest), reach = 1.25F * pitch(nearest);
        if (squared_distance(nearest) - depth * depth > reach * reach) return std::nullopt;
        // A wall that the point is far behind, though another is nearer, is the far side of something.
        return others.empty() || depth < reach ? std::optional(nearest) : std::nullopt;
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
    widest_pitch_ = boundary.empty() ? 0 : pitch_of(std::ranges::max(boundary.area), dimension);
    radius_ = std::max(radius, 1.25F * widest_pitch_);
    samples_.build(boundary.position, radius_, period);
}

std::optional<Walls::Gap> Walls::gap(Vec3 point, std::vector<uint32_t>& buffer) const {
    return gap_among(point, samples_.find(point, buffer));
}

std::optional<Walls::Gap> Walls::gap_among(Vec3 point, std::span<const uint32_t> near) const {
    const Search search{*boundary_, samples_, dimension_, point, near};
    const auto sample = search.wall({});
    if (!sample) return std::nullopt;
    return Gap{search.above(*sample), *sample};
}

/// In a corner the nearest sample may belong to the wrong wall, so up to three walls are found and met in turn.
std::optional<uint32_t> Walls::project(Vec3& position, Vec3& velocity, float clearance, std::vector<uint32_t>& buffer,
                                       Clearing* clearing) const {
    const Search search{*boundary_, samples_, dimension_, position, samples_.find(position, buffer)};
    if (clearing != nullptr)
        *clearing = search.clearing(radius_, std::hypot(clearance, 1.25F * widest_pitch_), clearance);
    if (std::ranges::all_of(search.samples, [&](uint32_t sample) { return search.above(sample) >= clearance; }))
        return {};
    std::array<uint32_t, 3> walls{};
    size_t count = 0;
    while (count < walls.size()) {
        const auto sample = search.wall(std::span(walls).first(count));
        if (!sample) break;
        walls[count++] = *sample;
    }
    std::optional<uint32_t> pushed;
    for (size_t turn = 0, quiet = 0; quiet < count && turn < most_turns; ++turn) {
        const uint32_t sample = walls[turn % count];
        const float depth = clearance - search.height(position, sample);
        ++quiet;
        if (depth <= 0) continue;
        const Vec3 normal = boundary_->normal[sample];
        position += depth * normal;
        velocity -= std::min(dot(velocity - boundary_->velocity_of(sample), normal), 0.0F) * normal;
        pushed = sample;
        quiet = 1;
    }
    return pushed;
}

}  // namespace mote
