#include "kernels/walls.hpp"

#include <algorithm>

namespace mote {

void Walls::build(const Boundary& boundary, float radius, int dimension) {
    boundary_ = &boundary;
    dimension_ = dimension;
    const float widest = boundary.empty() ? 0 : pitch(std::ranges::max(boundary.area));
    cells_.build(boundary.position, std::max(radius, 1.25F * widest));
}

std::optional<Walls::Gap> Walls::gap(Vec3 point, std::vector<uint32_t>& buffer) const {
    float least = INFINITY;
    uint32_t nearest = 0;
    for (const uint32_t sample : cells_.find(point, buffer)) {
        const float squared = squared_norm(point - boundary_->position[sample]);
        if (squared < least) {
            least = squared;
            nearest = sample;
        }
    }
    if (least == INFINITY) return std::nullopt;
    const float distance = dot(point - boundary_->position[nearest], boundary_->normal[nearest]);
    const float reach = 1.25F * pitch(boundary_->area[nearest]);
    if (least - distance * distance > reach * reach) return std::nullopt;
    return Gap{distance, nearest};
}

std::optional<uint32_t> Walls::project(Vec3& position, Vec3& velocity, float clearance,
                                       std::vector<uint32_t>& buffer) const {
    std::optional<uint32_t> pushed;
    for (int wall = 0; wall < 3; ++wall) {  // up to three walls meet in a corner
        const auto found = gap(position, buffer);
        if (!found || found->distance >= clearance || found->sample == pushed) break;
        const Vec3 normal = boundary_->normal[found->sample];
        position += (clearance - found->distance) * normal;
        velocity -= std::min(dot(velocity - boundary_->velocity_of(found->sample), normal), 0.0F) * normal;
        pushed = found->sample;
    }
    return pushed;
}

}  // namespace mote
