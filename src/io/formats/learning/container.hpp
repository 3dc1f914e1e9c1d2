#pragma once

#include <optional>

#include "core/scene.hpp"

namespace mote {

/// A closed box along the axes among a scene's walls.
struct Container {
    Bounds box;
    std::vector<uint8_t> is_face;  ///< for each sample of wall
};

std::optional<Container> find_container(const Scene& scene);

}  // namespace mote
