#include "io/formats/learning/container.hpp"

namespace mote {
namespace {

/// Marks the outermost samples that face along an axis, and returns their place and their area.
std::pair<float, float> mark_face(const Scene& scene, size_t axis, float inward, std::vector<uint8_t>& is_face) {
    const Boundary& walls = scene.boundary;
    const auto depth = [&](size_t i) {
        return inward * walls.normal[i][axis] > 0.9999F ? inward * walls.position[i][axis] : INFINITY;
    };
    float outermost = INFINITY, area = 0;
    for (size_t i = 0; i < walls.size(); ++i) outermost = std::min(outermost, depth(i));
    for (size_t i = 0; i < walls.size(); ++i) {
        if (!(depth(i) - outermost < 0.01F * scene.spacing)) continue;
        is_face[i] = 1;
        area += walls.area[i];
    }
    return {inward * outermost, area};
}

}  // namespace

std::optional<Container> find_container(const Scene& scene) {
    if (scene.boundary_moves) return std::nullopt;
    const auto axes = static_cast<size_t>(scene.dimension);
    Container container{{{}, {}}, std::vector<uint8_t>(scene.boundary.size())};
    Vec3 covered;
    for (size_t axis = 0; axis < axes; ++axis) {
        const auto [low, low_area] = mark_face(scene, axis, 1, container.is_face);
        const auto [high, high_area] = mark_face(scene, axis, -1, container.is_face);
        if (!(low < high)) return std::nullopt;
        container.box.low[axis] = low;
        container.box.high[axis] = high;
        covered[axis] = std::min(low_area, high_area);
    }
    const Vec3 size = container.box.size();
    const float volume = size.x * size.y * (axes == 3 ? size.z : 1);
    for (size_t axis = 0; axis < axes; ++axis) {
        if (covered[axis] < 0.9F * volume / size[axis]) return std::nullopt;
    }
    return container;
}

}  // namespace mote
