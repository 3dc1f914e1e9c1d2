#include "core/scene.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"

namespace mote {

const Attribute* find_attribute(const std::vector<Attribute>& attributes, std::string_view name) {
    const auto found = std::ranges::find(attributes, name, &Attribute::name);
    return found == attributes.end() ? nullptr : &*found;
}

bool same_unit(std::string_view a, std::string_view b) {
    const auto is_degree = [](std::string_view unit) {
        return unit == "deg" || unit == "degree" || unit == "degrees" || unit == "°";
    };
    return a == b || a.empty() || b.empty() || (is_degree(a) && is_degree(b));
}

void normalize_normals(std::vector<Vec3>& normals, const std::string& place) {
    for (size_t i = 0; i < normals.size(); ++i) {
        if (norm(normals[i]) == 0) {
            throw Error(Fault::input, fmt::format("{}: row {}: expected a direction, found zero", place, i),
                        "normals point from the wall into the free space");
        }
        if (std::abs(norm(normals[i]) - 1) > 3e-7F) normals[i] = normalized(normals[i]);  // twice changes no bit
    }
}

void predict(const Scene& scene, const Forcing& forcing, float dt, State& state) {
    for (size_t i = 0; i < state.size(); ++i) {
        if (scene.is_prescribed(i)) {
            state.position[i] = forcing.prescribed.position[i];
            state.velocity[i] = forcing.prescribed.velocity[i];
            continue;
        }
        const Vec3 kick = dt * external_acceleration(scene, forcing, i);
        state.position[i] += dt * (state.velocity[i] + 0.5F * kick);
        state.velocity[i] += kick;
    }
}

}  // namespace mote
