#include "solvers/solid_settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "core/error.hpp"

namespace mote {
namespace {

constexpr float degree = std::numbers::pi_v<float> / 180;
constexpr double most_samples = 2e7;

const std::map<std::string, std::vector<std::string>> shape_keys{
    {"box", {"size"}}, {"sphere", {"radius"}}, {"cylinder", {"radius", "height"}}, {"plane", {"normal", "width"}}};

/// About x, then y, then z; in 2D, one angle about z.
Basis rotated(Basis basis, const Settings& table, int dimension) {
    const Vec3 angles = dimension == 3 ? table.vector("rotation", 3, {}, Vec3{})
                                       : Vec3{0, 0, static_cast<float>(table.number("rotation", {}, 0))};
    const Basis world;
    for (size_t axis = 0; axis < 3; ++axis) {
        if (angles[axis] != 0) basis = basis.turned(world.axis[axis], angles[axis] * degree);
    }
    return basis;
}

double surface_of_box(const Solid& solid) {
    const Vec3 h = solid.half;
    return solid.dimension == 3 ? 8.0 * (h.x * h.y + h.y * h.z + h.z * h.x) : 4.0 * (h.x + h.y);
}

}  // namespace

Solid make_plane(Vec3 center, Vec3 normal, float size, int dimension) {
    const Vec3 up = normalized(normal), along = dimension == 3 ? perpendicular(up) : Vec3{up.y, -up.x, 0};
    return {Solid::Kind::plane, dimension, center, Basis{{along, up, cross(along, up)}}, {size / 2, 0, size / 2}};
}

Solid plane_around(const Bounds& visited, Vec3 normal, float offset, const Scene& scene) {
    const Vec3 center = visited.center() - ((dot(normal, visited.center()) - offset) / squared_norm(normal)) * normal;
    const float width = 2 * norm(visited.size()) + 12 * scene.spacing;
    if (const double samples = std::pow(width / scene.spacing, scene.dimension - 1); samples > most_samples) {
        throw Error(Fault::input,
                    fmt::format("a plane under all particles would take {:.3g} boundary samples", samples),
                    "look for stray particles, or give a plane of fixed width in a --boundary file");
    }
    return make_plane(center, normal, width, scene.dimension);
}

Boundary read_boundary_file(const std::filesystem::path& path, const Scene& scene) {
    const Settings file = Settings::load(path);
    file.allow_only({"boundary_spacing", "obstacle"});
    if (file.tables("obstacle").empty()) {
        file.fail("obstacle", "expected at least one, found none", "add an [[obstacle]]");
    }
    Random random{0};
    const auto pitch = static_cast<float>(file.number("boundary_spacing", positive, scene.spacing));
    return read_obstacles(file, scene.dimension, pitch, random).samples;
}

Solid read_solid(const Settings& table, int dimension, const std::vector<std::string>& shapes,
                 std::vector<std::string> other_keys) {
    other_keys.insert(other_keys.end(), {"shape", "center", "rotation"});
    const auto allow_sizes_of = [&](const std::vector<std::string>& names) {
        std::vector<std::string> keys = other_keys;
        for (const std::string& name : names) std::ranges::copy(shape_keys.at(name), std::back_inserter(keys));
        table.allow_only(keys);
    };
    allow_sizes_of(shapes);
    const std::string shape = table.word("shape", shapes);
    if (!table.varies("shape")) allow_sizes_of({shape});

    const auto length = [&](const char* key) { return static_cast<float>(table.number(key, positive)); };
    Solid solid{
        .dimension = dimension, .center = table.vector("center", dimension, {}, Vec3{}), .basis = {}, .half = {}};
    if (shape == "box") {
        solid.half = 0.5F * table.vector("size", dimension, positive);
    } else if (shape == "plane") {
        const Vec3 normal = table.vector("normal", dimension);
        if (norm(normal) == 0) table.fail("normal", "expected a direction, found zero", "point it into the free space");
        solid = make_plane(solid.center, normal, length("width"), dimension);
    } else {
        if (shape == "cylinder" && dimension == 2) {
            table.fail("shape", "a cylinder needs a 3D scene", "in 2D a sphere is a disc and a box a rectangle");
        }
        const float radius = length("radius");
        solid.kind = shape == "sphere" ? Solid::Kind::sphere : Solid::Kind::cylinder;
        solid.half = {radius, shape == "sphere" ? radius : length("height") / 2, radius};
    }
    solid.basis = rotated(solid.basis, table, dimension);
    return solid;
}

Obstacles read_obstacles(const Settings& file, int dimension, float pitch, Random& random) {
    Obstacles obstacles;
    std::optional<float> first_friction;
    bool friction_varies = false;
    for (const Settings& table : file.tables("obstacle")) {
        const Obstacle obstacle{
            read_solid(table, dimension, {"plane", "box", "sphere", "cylinder"}, {"friction", "chance"}),
            static_cast<float>(table.number("friction", not_negative, Obstacle{}.friction))};
        if (!first_friction) first_friction = obstacle.friction;
        friction_varies = friction_varies || table.varies("friction") || obstacle.friction != first_friction;
        if (const double samples = surface_of_box(obstacle.solid) / std::pow(pitch, dimension - 1);
            samples > most_samples) {
            table.fail(
                "shape",
                fmt::format("expected at most {:.0f} boundary samples, found about {:.3g}", most_samples, samples),
                "make the obstacle smaller or boundary_spacing larger");
        }
        if (random.chance(table.number("chance", fraction, 1))) obstacles.list.push_back(obstacle);
    }
    obstacles.samples = sample_obstacles(obstacles.list, pitch, friction_varies);
    return obstacles;
}

}  // namespace mote
