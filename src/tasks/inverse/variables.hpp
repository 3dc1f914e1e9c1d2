#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "physics/solvers/scene_file.hpp"
#include "simulator/model/similarity.hpp"

namespace mote {

enum class VariableKind : uint8_t { attribute, boundary_attribute, position, velocity, spin, obstacle, force };

/// One number that a design may change.
struct Variable {
    std::string name;  ///< as it was asked for; the components of a vector share it
    VariableKind kind;
    size_t slot = 0;  ///< which of the model's attributes, of the stage's obstacles, or of the force's knots
    size_t axis = 0;
    std::string label{};  ///< of this number alone, such as "velocity.x"
    std::string unit{};
    double original = 0;  ///< what the scene has; a position is in the user's coordinates
    double start = 0;
    Interval bounds{};
    bool logarithmic = false;

    bool is_attribute() const { return kind == VariableKind::attribute || kind == VariableKind::boundary_attribute; }

    /// Between a value and its coordinate in the unit box, which is 0 and 1 at the bounds.
    double value_at(double coordinate) const;
    double coordinate_of(double value) const;
    double derivative_at(double coordinate) const;
};

/// A scene to be changed. It must outlive all that is made from it.
struct DesignSpace {
    const Model& model;
    const Trajectory& source;
    const DrawnScene* drawn = nullptr;  ///< the same scene, if a scene file gave it
    size_t frames = 2;                  ///< of a rollout, counting frame 0

    size_t knots = 4;                ///< a force is linear between its values at this many evenly spaced times
    std::optional<Bounds> region{};  ///< from the origin; it acts on the free particles that start here; default: all

    std::vector<Variable> variables{};

    /// Adds the numbers of "friction_angle", "velocity", "obstacle.1.x" or the like, with their default bounds.
    void vary(const std::string& name);

    /// The variables that a name or label covers. Throws if there are none.
    std::vector<Variable*> named(const std::string& name);

    bool pushes(Vec3 start) const;
    State first_state() const;
    std::vector<double> values_at(std::span<const double> coordinates) const;
};

/// Of the free particles, by mass.
struct BodyMotion {
    BodyMotion(const Scene& scene, const State& state);

    Vec3 center, velocity, spin;
};

}  // namespace mote
