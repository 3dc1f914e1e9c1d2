#include "tasks/control/window/wall_tiles.hpp"

#include "geometry/cell_list.hpp"

namespace mote {

WallTiles::WallTiles(const Scene& scene) : flat_scene_(scene.dimension == 2) {
    const Boundary& boundary = scene.boundary;
    if (boundary.empty()) return;
    CellList samples;
    if (!flat_scene_) samples.build(boundary.position, 1.5F * std::sqrt(std::ranges::max(boundary.area)));
    std::vector<uint32_t> buffer;
    tiles_.reserve(boundary.size());
    for (uint32_t i = 0; i < boundary.size(); ++i) {
        const float area = boundary.area[i], pitch = std::sqrt(area);
        Tile& tile =
            tiles_.emplace_back(flat_scene_ ? Tile{i, area, scene.spacing / 2} : Tile{i, 1.4F * pitch, 1.4F * pitch});
        if (flat_scene_) continue;
        float nearest = 1.5F * pitch;
        for (const uint32_t k : samples.find(boundary.position[i], buffer)) {
            const float distance = norm(boundary.position[k] - boundary.position[i]);
            if (distance >= nearest || distance < pitch / 2 || dot(boundary.normal[k], boundary.normal[i]) < 0.9999F)
                continue;
            nearest = distance;
            tile = {k, 1.02F * distance, 1.02F * area / distance};
        }
    }
}

std::vector<Vec3> WallTiles::corners(const Boundary& boundary) const {
    std::vector<Vec3> corners;
    corners.reserve(4 * tiles_.size());
    for (uint32_t i = 0; i < tiles_.size(); ++i) {
        const auto [neighbour, length, width] = tiles_[i];
        const Vec3 normal = boundary.normal[i], facing = flat_scene_ ? Vec3{0, 0, 1} : normal;
        const Vec3 along = flat_scene_      ? cross(normal, facing)
                           : neighbour == i ? perpendicular(normal)
                                            : normalized(boundary.position[neighbour] - boundary.position[i]);
        const Vec3 u = length / 2 * along, v = width / 2 * cross(facing, along);
        const Vec3 center = boundary.position[i] - (flat_scene_ ? v : Vec3{});
        corners.insert(corners.end(), {center - u - v, center + u - v, center + u + v, center - u + v});
    }
    return corners;
}

}  // namespace mote
