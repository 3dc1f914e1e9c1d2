#include "solvers/scene_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "solvers/mpm.hpp"
#include "solvers/solid_settings.hpp"

namespace mote {
namespace {

constexpr size_t most_attempts = 500;
constexpr double most_particles = 2e7;

struct MaterialKey {
    const char* name;
    const char* unit;
    float Material::* value;
    Limits limits;
};

constexpr std::array<MaterialKey, 4> material_keys{{
    {"density", "kg/m^3", &Material::density, positive},
    {"friction_angle", "degree", &Material::friction_angle, {0, 80}},
    {"poisson_ratio", "", &Material::poisson_ratio, {0, 0.49}},
    {"youngs_modulus", "Pa", &Material::youngs_modulus, positive},
}};

/// Also lists, with one value each, what becomes an attribute: the material's defining parameter and any range.
Material read_material(const Settings& table, std::vector<Attribute>& attributes) {
    std::vector<std::string> keys{"kind"};
    for (const MaterialKey& key : material_keys) keys.emplace_back(key.name);
    table.allow_only(keys);
    Material material;
    const bool sand = table.word("kind", {"sand", "elastic"}) == "sand";
    material.kind = sand ? Material::Kind::sand : Material::Kind::elastic;
    if (!sand && table.has("friction_angle")) {
        table.fail("friction_angle", "an elastic material has none", "remove it, or set kind = \"sand\"");
    }
    const auto defining = sand ? &Material::friction_angle : &Material::youngs_modulus;
    for (const MaterialKey& key : material_keys) {
        float& value = material.*key.value;
        value = static_cast<float>(table.number(key.name, key.limits, value));
        if (key.value == defining || table.varies(key.name)) attributes.push_back({key.name, key.unit, {value}});
    }
    return material;
}

MpmSettings read_mpm_settings(const Settings& table) {
    table.allow_only({"cell_size", "courant"});
    const MpmSettings defaults;
    return {static_cast<float>(table.number("cell_size", {1, 16}, defaults.cell_size)),
            static_cast<float>(table.number("courant", {0.01, 2}, defaults.courant))};
}

/// The least distance from points, moved by `shift`, to any of the solids.
float least_distance(const std::vector<Vec3>& points, Vec3 shift, const std::vector<Solid>& solids) {
    float least = INFINITY;
    for (const Solid& solid : solids) {
        for (const Vec3& point : points) least = std::min(least, solid.nearest(point + shift).distance);
    }
    return least;
}

/// The shift that leaves the points `drop` above the first thing that they would hit when lowered from high up.
std::optional<Vec3> shift_for_drop(const std::vector<Vec3>& points, const std::vector<Solid>& solids,
                                   const Scene& scene, float drop) {
    const Vec3 down = normalized(scene.gravity);
    const Bounds bounds = bounds_of(points);
    float reach = 0;
    for (const Solid& solid : solids) reach = std::max(reach, norm(solid.center - bounds.center()) + norm(solid.half));
    reach += norm(bounds.size()) + scene.spacing;
    const auto gap_at = [&](float depth) { return least_distance(points, depth * down, solids) - scene.spacing / 2; };
    float depth = -reach;
    for (int step = 0; step < 2000 && depth < reach; ++step) {
        const float gap = gap_at(depth);
        if (gap < 0.002F * scene.spacing) return (depth - drop) * down;
        depth += std::min(gap, reach / 8);  // no surface is nearer than the gap, so this cannot pass through one
    }
    return std::nullopt;
}

/// Adds the particles of one `[[body]]`. Returns why the draw is of no use, if so.
std::string add_body(const Settings& table, const Scene& scene, Random& random, std::vector<Solid>& solids,
                     State& state) {
    Solid solid =
        read_solid(table, scene.dimension, {"box", "sphere", "cylinder"}, {"velocity", "spin", "drop", "jitter"});
    if (const double count = solid.box_volume() / std::pow(scene.spacing, scene.dimension); count > most_particles) {
        table.fail("shape", fmt::format("expected at most {:.0f} particles, found about {:.3g}", most_particles, count),
                   "make the body smaller or the spacing larger");
    }
    const Vec3 velocity = table.vector("velocity", scene.dimension, {}, Vec3{});
    const Vec3 spin = scene.dimension == 3 ? table.vector("spin", 3, {}, Vec3{})
                                           : Vec3{0, 0, static_cast<float>(table.number("spin", {}, 0))};
    const auto jitter = static_cast<float>(table.number("jitter", fraction, 0.4));
    const std::vector<Vec3> points = solid.fill(scene.spacing, jitter, random);
    if (points.empty()) return "a body is smaller than the spacing";

    Vec3 shift;
    if (table.has("drop")) {
        if (norm(scene.gravity) == 0) {
            table.fail("drop", "a drop needs gravity", "set gravity, or place the body by center");
        }
        const auto found =
            shift_for_drop(points, solids, scene, static_cast<float>(table.number("drop", not_negative)));
        if (!found) return "a body with a drop has nothing below it";
        shift = *found;
    }
    if (least_distance(points, shift, solids) < 0.2F * scene.spacing) {
        return "a body overlaps an obstacle or another body";
    }
    for (const Vec3& point : points) {
        state.position.push_back(point + shift);
        state.velocity.push_back(velocity + cross(spin, point - solid.center));
    }
    solid.center += shift;
    solids.push_back(solid);
    return {};
}

}  // namespace

SceneFile::SceneFile(const std::filesystem::path& path) : SceneFile(Settings::load(path), path.string()) {}

SceneFile::SceneFile(Settings settings, std::string label) : settings_(std::move(settings)), label_(std::move(label)) {
    settings_.allow_only({"solver", "dimension", "count", "frames", "frame_dt", "spacing", "boundary_spacing",
                          "gravity", "min_particles", "max_particles", "material", "body", "obstacle", "mpm"});
    settings_.word("solver", {"mpm"}, "mpm");
    if (settings_.tables("body").empty()) {
        settings_.fail("body", "expected at least one body, found none", "add a [[body]]");
    }
}

size_t SceneFile::count() const { return settings_.count("count", {.low = 1}, 1); }

std::string SceneFile::trajectory_name(size_t index) { return fmt::format("{:04}", index); }

DrawnScene SceneFile::draw(uint64_t seed, size_t index) const {
    const size_t fewest = settings_.count("min_particles", {.low = 1}, 1);
    const size_t most = settings_.count("max_particles", {.low = static_cast<double>(fewest)}, SIZE_MAX);
    std::string objection;
    for (size_t attempt = 0; attempt < most_attempts; ++attempt) {
        Draws draws{Random{seed, index, attempt}, {}, {}};
        const Settings file = settings_.drawing(draws);
        Scene scene;
        scene.dimension = static_cast<int>(settings_.count("dimension", {2, 3}, 3));
        scene.dt = settings_.number("frame_dt", positive);
        scene.spacing = static_cast<float>(file.number("spacing", positive));
        scene.gravity = file.vector("gravity", scene.dimension);
        const size_t frames = file.count("frames", {.low = 1});
        const Material material = read_material(file.table("material"), scene.attributes);
        const MpmSettings mpm = read_mpm_settings(file.table("mpm"));
        const auto pitch = static_cast<float>(file.number("boundary_spacing", positive, scene.spacing));
        Obstacles obstacles = read_obstacles(file, scene.dimension, pitch, draws.random);

        std::vector<Solid> solids;
        std::ranges::transform(obstacles.list, std::back_inserter(solids), &Obstacle::solid);
        State state;
        objection.clear();
        for (const Settings& body : file.tables("body")) {
            if (objection.empty()) objection = add_body(body, scene, draws.random, solids, state);
        }
        if (objection.empty() && (state.size() < fewest || state.size() > most)) {
            objection = fmt::format("{} particles are outside min_particles and max_particles", state.size());
        }
        if (!objection.empty()) {
            if (draws.numbers.empty() && draws.words.empty() && attempt >= 20) break;
            continue;
        }

        scene.boundary = std::move(obstacles.samples);
        scene.mass.assign(state.size(),
                          material.density * static_cast<float>(std::pow(scene.spacing, scene.dimension)));
        for (Attribute& attribute : scene.attributes) attribute.values.assign(state.size(), float{attribute.values[0]});
        const auto solver = [material, mpm, list = std::move(obstacles.list)](const Scene& drawn) {
            return make_mpm(drawn, material, list, mpm);
        };
        DrawnScene drawn{Recording(label_ + ": " + trajectory_name(index), std::move(scene)), frames, solver,
                         std::move(draws.numbers), std::move(draws.words)};
        drawn.start.write(state, {});
        return drawn;
    }
    throw Error(Fault::input, fmt::format("{}: no draw gave a usable scene; in the last, {}", label_, objection),
                "change the sizes or placements, or give the body a drop");
}

}  // namespace mote
