#include "kernels/walls.hpp"

#include <algorithm>

namespace mote {
namespace {

constexpr size_t most_turns = 24;  // a narrow wedge takes many

float height(const Boundary& boundary, Vec3 point, uint32_t sample) {
    return dot(point - boundary.position[sample], boundary.normal[sample]);
}

bool beyond_edge(const Boundary& boundary, Vec3 point, uint32_t sample, float pitch) {
    const float above = height(boundary, point, sample), reach = 1.25F * pitch;
    return squared_norm(point - boundary.position[sample]) - above * above > reach * reach;
}

/// Among the samples that form a hollow with each of `others`: they lie in front of it and face another way.
std::optional<uint32_t> nearest(const Boundary& boundary, Vec3 point, std::span<const uint32_t> samples,
                                std::span<const uint32_t> others) {
    float least = INFINITY;
    std::optional<uint32_t> best;
    for (const uint32_t sample : samples) {
        const auto forms_hollow = [&](uint32_t other) {
            return dot(boundary.normal[sample], boundary.normal[other]) < 0.9F &&
                   height(boundary, boundary.position[sample], other) > 0;
        };
        const float squared = squared_norm(point - boundary.position[sample]);
        if (squared >= least || !std::ranges::all_of(others, forms_hollow)) continue;
        least = squared;
        best = sample;
    }
    return best;
}

}  // namespace

void Walls::build(const Boundary& boundary, float radius, int dimension) {
    boundary_ = &boundary;
    dimension_ = dimension;
    const float widest = boundary.empty() ? 0 : pitch(std::ranges::max(boundary.area));
    cells_.build(boundary.position, std::max(radius, 1.25F * widest));
}

std::optional<Walls::Gap> Walls::gap(Vec3 point, std::vector<uint32_t>& buffer) const {
    const auto sample = nearest(*boundary_, point, cells_.find(point, buffer), {});
    if (!sample || beyond_edge(*boundary_, point, *sample, pitch(boundary_->area[*sample]))) return std::nullopt;
    return Gap{height(*boundary_, point, *sample), *sample};
}

/// In a corner the nearest sample may belong to the wrong wall, so up to three walls are found and met in turn.
std::optional<uint32_t> Walls::project(Vec3& position, Vec3& velocity, float clearance,
                                       std::vector<uint32_t>& buffer) const {
    const std::span<const uint32_t> near = cells_.find(position, buffer);
    std::array<uint32_t, 3> walls{};
    size_t count = 0;
    while (count < walls.size()) {
        const auto sample = nearest(*boundary_, position, near, std::span(walls).first(count));
        if (!sample || beyond_edge(*boundary_, position, *sample, pitch(boundary_->area[*sample]))) break;
        walls[count++] = *sample;
    }
    std::optional<uint32_t> pushed;
    for (size_t turn = 0, quiet = 0; quiet < count && turn < most_turns; ++turn) {
        const uint32_t sample = walls[turn % count];
        const float depth = clearance - height(*boundary_, position, sample);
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
