#pragma once

#include <vector>

#include "config/settings.hpp"
#include "solvers/shape.hpp"

namespace mote {

/// The shape and placement in a `[[body]]` or `[[obstacle]]` table, which may hold `other_keys` too.
Solid read_solid(const Settings& table, int dimension, const std::vector<std::string>& shapes,
                 std::vector<std::string> other_keys);

struct Obstacles {
    std::vector<Obstacle> list;
    Boundary samples;
};

/// Every `[[obstacle]]` of a file that comes up by its chance, sampled `pitch` apart. The samples carry friction as an
/// attribute if it is a range or differs between the tables.
Obstacles read_obstacles(const Settings& file, int dimension, float pitch, Random& random);

/// The samples of a TOML file that holds only obstacles, for imported data.
Boundary read_boundary_file(const std::filesystem::path& path, const Scene& scene);

/// The plane normal . x = offset, wide enough for a model that strays from the region which the true particles visit.
Solid plane_around(const Bounds& visited, Vec3 normal, float offset, const Scene& scene);

/// A square of plane through `center`; a line in 2D.
Solid make_plane(Vec3 center, Vec3 normal, float size, int dimension);

}  // namespace mote
