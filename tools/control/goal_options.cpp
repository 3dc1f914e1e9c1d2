#include "goal_options.hpp"

#include <fmt/format.h>

#include <ranges>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/dataset/dataset.hpp"
#include "io/formats/cloud_file.hpp"
#include "io/formats/own_formats.hpp"
#include "io/formats/solver/mesh_file.hpp"
#include "physics/solvers/surface_mesh.hpp"
#include "reading.hpp"
#include "tasks/control/body.hpp"

namespace mote {
namespace {

constexpr size_t most_corners = 8;

uint64_t whole_number(const char* option, const std::string& text) {
    const double number = parse_number(text).value_or(-1);
    if (number >= 0 && number < 1e15 && number == std::floor(number)) return static_cast<uint64_t>(number);
    throw Error(Fault::usage, fmt::format("{}: expected a whole number of at least 0, found '{}'", option, text),
                "particles and frames count from 0");
}

void add_once(std::string_view option, uint32_t particle, std::vector<uint32_t>& particles) {
    if (std::ranges::find(particles, particle) != particles.end())
        throw Error(Fault::usage, fmt::format("{}: particle {} is named twice", option, particle), "name it once");
    particles.push_back(particle);
}

std::pair<uint64_t, WorldPoint> parse_place(const std::string& text) {
    const size_t colon = text.find(':');
    const std::vector<double> numbers =
        colon == text.npos ? std::vector<double>() : numbers_of("--place", text.substr(colon + 1));
    if (numbers.size() != 3 || std::ranges::any_of(numbers, [](double x) { return std::abs(x) > 1e15; })) {
        throw Error(Fault::usage, fmt::format("--place: expected PARTICLE:X,Y,Z, found '{}'", text),
                    "such as 0:0.2,0.5,0");
    }
    return {whole_number("--place", text.substr(0, colon)), {numbers[0], numbers[1], numbers[2]}};
}

bool is_dataset(const std::filesystem::path& path) {
    require_file(path);
    return require_format(Probe(path)).name == dataset_source_format().name;
}

std::vector<Vec3> read_frame(const std::filesystem::path& path, const std::string& name, const std::string& frame,
                             const Scene& scene) {
    const Dataset dataset(path);
    if (dataset.units() != scene.units) {
        throw Error(Fault::input,
                    fmt::format("{}: expected units '{}', as in the scene, found '{}'", path.string(), scene.units,
                                dataset.units()),
                    "convert the data");
    }
    const StoredTrajectory trajectory = dataset.open(dataset.select("", name).front());
    const uint64_t last = trajectory.frames() - 1,
                   chosen = frame.empty() ? last : whole_number("--target-frame", frame);
    if (chosen > last) {
        throw Error(Fault::input,
                    fmt::format("{}: expected a frame from 0 to {}, found {}", trajectory.label(), last, chosen),
                    "without --target-frame, the last is the goal");
    }
    State state;
    trajectory.read(chosen, state);
    change_origin(state.position, trajectory.scene().origin, scene.origin);
    return state.position;
}

/// A mesh may have far fewer vertices than the body, as a quad has. Its surface is the shape then. Empty for a file
/// without faces.
std::vector<Vec3> sample_surface(const std::filesystem::path& path, const Scene& scene) {
    PlacedMesh triangles;
    try {
        triangles = read_mesh_file(path);
    } catch (const Error&) {
        return {};
    }
    const SurfaceMesh mesh(triangles.cells, path.string());
    std::vector<Vec3> points = mesh.sample(std::max(scene.spacing / 2, norm(mesh.half()) / 100)).position;
    for (Vec3& point : points) point += mesh.center();
    change_origin(points, triangles.origin, scene.origin);
    return points;
}

}  // namespace

void GoalOptions::declare(Command& command) {
    command.option("--target", target, "Steer to this shape: a dataset, a mesh or a point cloud");
    command.option("--target-trajectory", target_trajectory,
                   "Of a dataset; default: the first that rollout would take");
    command.option("--target-frame", target_frame, "Of a dataset; default: the last");
    command.option("--place", places, "PARTICLE:X,Y,Z: steer this particle there; may be repeated");
    command.option("--handles", handle_lists, "I,J,...: the particles to move; default: those placed, or the corners");
    command.amount("--max-speed", max_speed, "Of a handle; default: a spacing in a step");
    command.count("--iterations", iterations, "Of the first plan; default: 4");
    command.choice("--planner", planner, {"model", "straight", "arc"},
                   "Default: model; the others take each handle to its own place, for comparison");
}

void GoalOptions::check() const {
    if (!target.empty() && !places.empty())
        throw Error(Fault::usage, "expected one goal, found --target and --place", "leave one out");
    if (!given() && (!handle_lists.empty() || max_speed || iterations || !planner.empty())) {
        throw Error(Fault::usage, "--handles, --max-speed, --iterations and --planner apply to a goal, found none",
                    "give --target or --place");
    }
    if ((!target_trajectory.empty() || !target_frame.empty()) && (target.empty() || !is_dataset(target))) {
        throw Error(Fault::usage, "--target-trajectory and --target-frame apply to a --target that is a dataset",
                    "of any other file, the last frame is the goal");
    }
}

GoalShape GoalOptions::goal(const Scene& scene) const {
    if (target.empty()) {
        std::vector<uint32_t> particles;
        std::vector<Vec3> points;
        points.reserve(places.size());
        for (const std::string& text : places) {
            const auto [particle, point] = parse_place(text);
            add_once("--place", require_particle(scene, particle), particles);
            points.push_back(to_local(point, scene.origin));
        }
        return {particles, points};
    }
    if (is_dataset(target))
        return GoalShape::of_shape(scene, read_frame(target, target_trajectory, target_frame, scene));
    GoalShape vertices = GoalShape::of_shape(scene, read_cloud(target, {}, scene.origin));
    if (vertices.ordered()) return vertices;
    std::vector<Vec3> surface = sample_surface(target, scene);
    return surface.empty() ? vertices : GoalShape({}, std::move(surface));
}

std::vector<uint32_t> GoalOptions::handles(const Trajectory& source) const {
    const Scene& scene = source.scene();
    std::vector<uint32_t> particles;
    for (const std::string& list : handle_lists) {
        for (const auto number : std::views::split(list, ','))
            add_once("--handles",
                     require_free_particle(scene, whole_number("--handles", {number.begin(), number.end()})),
                     particles);
    }
    if (!particles.empty()) return particles;
    for (const std::string& text : places)
        add_once("--place", require_free_particle(scene, parse_place(text).first), particles);
    if (!particles.empty()) return particles;
    particles = free_corners(scene);
    if (!particles.empty() && particles.size() <= most_corners) return particles;
    throw Error(Fault::usage,
                fmt::format("{}: expected a sheet with 1 to {} free corners, found {}", source.label(), most_corners,
                            particles.size()),
                "choose the particles to move with --handles");
}

Strategy GoalOptions::strategy() const {
    return planner == "straight" ? Strategy::straight : (planner == "arc" ? Strategy::arc : Strategy::model);
}

}  // namespace mote
