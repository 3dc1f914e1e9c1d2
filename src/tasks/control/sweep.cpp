#include "tasks/control/sweep.hpp"

namespace mote {

float progress(size_t frame, size_t first, size_t frames) {
    const float u = std::min(static_cast<float>(frame - first) / static_cast<float>(arrival(frames) - first), 1.0F);
    return u * u * (3 - 2 * u);
}

Path Sweep::along(const Way& way) const {
    Path path(way.frames, way.start);
    for (size_t frame = way.first; frame < way.frames; ++frame) {
        const float s = progress(frame, way.first, way.frames), bulge = 4 * s * (1 - s);
        for (size_t k = 0; k < way.start.size(); ++k) {
            const Vec3 travel = way.end[k] - way.origin[k];
            const Vec3 aside = (2 * s * overshoot - retreat) * travel + (arch * norm(travel) + hoist) * way.up;
            path[frame][k] += s * (way.end[k] - way.start[k]) + bulge * aside;
        }
    }
    return path;
}

/// A first attempt may swing past the end, and a later one undo a part of what was done.
std::vector<Path> sweeps(const Way& way, float size) {
    const std::vector<Sweep> kinds = way.first == 0 ? std::vector<Sweep>{{}, {.overshoot = 0.3F}}
                                                    : std::vector<Sweep>{{}, {.retreat = 0.25F}, {.retreat = 0.5F}};
    std::vector<Path> paths{Path(way.frames, way.start)};
    for (const Sweep kind : kinds) {
        for (const float arch : {0.0F, 0.15F, 0.3F, 0.5F, 0.7F})
            paths.push_back(Sweep{arch, 0, kind.overshoot, kind.retreat}.along(way));
        for (const float hoist : {0.3F, 0.6F, 0.9F})
            paths.push_back(Sweep{0, hoist * size, kind.overshoot, kind.retreat}.along(way));
    }
    return paths;
}

}  // namespace mote
