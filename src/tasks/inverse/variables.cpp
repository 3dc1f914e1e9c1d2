#include "tasks/inverse/variables.hpp"

#include <fmt/format.h>

#include <Eigen/Dense>

#include "core/error.hpp"
#include "core/images.hpp"

namespace mote {
namespace {

[[noreturn]] void refuse(const std::string& name, const std::string& problem, const std::string& hint) {
    throw Error(Fault::usage, fmt::format("--vary {}: {}", name, problem), hint);
}

Interval around(double middle, double reach) { return {middle - reach, middle + reach}; }

void add_attributes(const std::vector<AttributeRange>& ranges, const std::vector<Attribute>& given, VariableKind kind,
                    const std::string& prefix, std::vector<Variable>& all) {
    for (size_t k = 0; k < ranges.size(); ++k) {
        const Attribute* attribute = find_attribute(given, ranges[k].name);
        if (attribute == nullptr || attribute->values.empty()) continue;
        double sum = 0;
        for (const float value : attribute->values) sum += value;
        const std::string name = prefix + ranges[k].name;
        all.push_back({name, kind, k, 0, name, ranges[k].unit, sum / static_cast<double>(attribute->values.size())});
        all.back().bounds = ranges[k].range;
        all.back().logarithmic = ranges[k].spans_factor(8);
    }
}

/// All that could be varied in a scene.
std::vector<Variable> all_variables(const DesignSpace& space) {
    const Scene& scene = space.source.scene();
    const Similarity similarity(space.model.domain, scene);
    const Domain domain = similarity.in_scene(space.model.domain);
    std::vector<Variable> all;
    add_attributes(domain.attributes, scene.attributes, VariableKind::attribute, "", all);
    add_attributes(domain.boundary_attributes, scene.boundary.attributes, VariableKind::boundary_attribute, "boundary.",
                   all);

    const auto add_vector = [&](const std::string& name, VariableKind kind, size_t slot, const char* unit, Vec3 value,
                                Vec3 middle, double reach) {
        for (size_t axis = 0; axis < 3; ++axis) {
            if (scene.dimension == 2 && (axis == 2) != (kind == VariableKind::spin)) continue;
            const double origin =
                kind == VariableKind::position || kind == VariableKind::obstacle ? scene.origin[axis] : 0;
            all.push_back({name, kind, slot, axis, fmt::format("{}.{}", name, "xyz"[axis]),
                           scene.units == "si" ? unit : "", origin + value[axis], 0,
                           around(origin + middle[axis], reach)});
        }
    };
    const State state = space.first_state();
    const BodyMotion body(scene, state);
    const double size = std::max(norm(bounds_of(state.position).size()), scene.spacing);
    // At the top speed of the training data in every direction at once, a body is just within it.
    const double speed = domain.speed.high / std::sqrt(scene.dimension);
    add_vector("position", VariableKind::position, 0, "m", body.center, body.center, size);
    add_vector("velocity", VariableKind::velocity, 0, "m/s", body.velocity, {}, speed);
    add_vector("spin", VariableKind::spin, 0, "rad/s", body.spin, {}, speed / size);
    for (size_t knot = 0; knot < space.knots; ++knot)
        add_vector("force", VariableKind::force, knot, "m/s^2", {}, {},
                   space.model.scales.acceleration * similarity.acceleration());
    if (space.drawn == nullptr) return all;
    const Obstacles& obstacles = space.drawn->stage->obstacles;
    for (size_t k = 0; k < obstacles.list.size(); ++k) {
        if (std::ranges::count(obstacles.entries, obstacles.entries[k]) > 1) continue;  // a tank
        const Vec3 center = obstacles.list[k].solid.center;
        add_vector(fmt::format("obstacle.{}", obstacles.entries[k]), VariableKind::obstacle, k, "m", center, center,
                   size);
    }
    return all;
}

std::vector<std::string> names_of(const std::vector<Variable>& variables) {
    std::vector<std::string> names;
    for (const Variable& variable : variables) {
        if (std::ranges::count(names, variable.name) == 0) names.push_back(variable.name);
    }
    return names;
}

[[noreturn]] void refuse_unknown(const DesignSpace& space, const std::string& name, const std::vector<Variable>& all) {
    const Scene& scene = space.source.scene();
    const bool of_walls = name.starts_with("boundary.");
    if (find_attribute(of_walls ? scene.boundary.attributes : scene.attributes, name.substr(of_walls ? 9 : 0)) !=
        nullptr) {
        refuse(name, "expected an attribute that the model reads, found one that never varied in its training data",
               "train on data in which it varies");
    }
    if (name.starts_with("obstacle") && space.drawn == nullptr)
        refuse(name, "expected a scene file, found a dataset", "a dataset does not say where one obstacle ends");
    refuse(name, "expected something that this scene can vary, found no such name", suggest(name, names_of(all)));
}

}  // namespace

double Variable::value_at(double coordinate) const {
    if (coordinate <= 0 || coordinate >= 1) return coordinate <= 0 ? bounds.low : bounds.high;
    return logarithmic ? bounds.low * std::pow(bounds.high / bounds.low, coordinate)
                       : std::lerp(bounds.low, bounds.high, coordinate);
}

double Variable::coordinate_of(double value) const {
    const double coordinate = logarithmic ? std::log(value / bounds.low) / std::log(bounds.high / bounds.low)
                                          : (value - bounds.low) / (bounds.high - bounds.low);
    return std::clamp(coordinate, 0.0, 1.0);
}

double Variable::derivative_at(double coordinate) const {
    return logarithmic ? value_at(coordinate) * std::log(bounds.high / bounds.low) : bounds.high - bounds.low;
}

void DesignSpace::vary(const std::string& name) {
    const std::vector<Variable> all = all_variables(*this);
    const size_t before = variables.size();
    for (Variable variable : all) {
        if (variable.name != name && variable.label != name) continue;
        const auto same = [&](const Variable& other) {
            return other.label == variable.label && other.slot == variable.slot;
        };
        if (std::ranges::any_of(variables, same))
            refuse(name, "expected each name once, found " + variable.label + " twice", "remove one");
        if (variable.kind == VariableKind::position && !source.scene().prescribed.empty())
            refuse(name, "expected a free body, found pins or handles", "move the obstacles instead");
        variable.name = name;
        variable.start = variable.original;
        variables.push_back(variable);
    }
    if (variables.size() == before) refuse_unknown(*this, name, all);
}

std::vector<Variable*> DesignSpace::named(const std::string& name) {
    std::vector<Variable*> found;
    for (Variable& variable : variables) {
        if (variable.name == name || variable.label == name) found.push_back(&variable);
    }
    if (!found.empty()) return found;
    throw Error(Fault::usage, fmt::format("expected a name given to --vary, found '{}'", name),
                suggest(name, names_of(variables)));
}

bool DesignSpace::pushes(Vec3 start) const {
    for (size_t axis = 0; region && axis < 3; ++axis) {
        if (start[axis] < region->low[axis] || start[axis] > region->high[axis]) return false;
    }
    return true;
}

State DesignSpace::first_state() const {
    State state;
    read_whole(source, source.start(), state);
    return state;
}

std::vector<double> DesignSpace::values_at(std::span<const double> coordinates) const {
    std::vector<double> values(coordinates.size());
    for (size_t k = 0; k < values.size(); ++k) values[k] = variables[k].value_at(coordinates[k]);
    return values;
}

BodyMotion::BodyMotion(const Scene& scene, const State& state) {
    using Eigen::Vector3d;
    const auto widened = [](Vec3 a) { return Vector3d(a.x, a.y, a.z); };
    const auto narrowed = [](const Vector3d& a) { return Vec3{float(a.x()), float(a.y()), float(a.z())}; };
    const auto mass_of = [&](size_t i) { return scene.is_prescribed(i) ? 0.0 : scene.mass[i]; };
    double mass = 1e-300;
    Vector3d moment = Vector3d::Zero(), momentum = moment, angular = moment;
    for (size_t i = 0; i < state.size(); ++i) {
        mass += mass_of(i);
        moment += mass_of(i) * widened(state.position[i]);
        momentum += mass_of(i) * widened(state.velocity[i]);
    }
    center = narrowed(moment / mass);
    velocity = narrowed(momentum / mass);
    Eigen::Matrix3d inertia = Eigen::Matrix3d::Zero();
    for (size_t i = 0; i < state.size(); ++i) {
        const Vector3d arm = widened(state.position[i] - center);
        angular += mass_of(i) * arm.cross(widened(state.velocity[i] - velocity));
        inertia += mass_of(i) * (arm.squaredNorm() * Eigen::Matrix3d::Identity() - arm * arm.transpose());
    }
    spin = narrowed(inertia.ldlt().solve(angular));
}

}  // namespace mote
