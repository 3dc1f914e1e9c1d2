#pragma once

#include <optional>

#include "simulator/model/model.hpp"

// Dynamic similarity. Two scenes move alike if their attributes form the same dimensionless numbers with the spacing s,
// gravity g and density rho. A model of pooled tokens therefore keeps its ranges and scales for one reference scene,
// and every other scene is converted to that.
namespace mote {

/// A quantity's unit as density^density length^length time^time.
struct Dimension {
    double density = 0, length = 0, time = 0;

    bool operator==(const Dimension&) const = default;
};

/// From a stored unit. In "Pa s^n", n is the scene's `flow_index`. Any unit that is not understood is a pure number.
Dimension dimension_of(const std::string& unit, const Scene& scene);

/// The mean of the attribute `density`, if the scene has a positive one. That of a sheet or a rope is spread over a
/// spacing.
std::optional<double> density_of(const Scene& scene);

/// The normalised values, as [rows, ranges].
std::vector<float> attribute_table(const std::vector<AttributeRange>& ranges, const std::vector<Attribute>& given,
                                   size_t rows);

/// A scene's units over those of a domain's reference. All are 1 for a domain that has none.
class Similarity {
public:
    Similarity(const Domain& domain, const Scene& scene);

    double length() const { return length_; }
    double time() const { return time_; }
    double speed() const { return length_ / time_; }
    double acceleration() const { return speed() / time_; }

    /// The scene's, or without one that which makes it similar to the reference.
    double gravity() const { return acceleration() * reference_.gravity; }

    /// A value in this unit, over what it is in the reference scene.
    double factor(const std::string& unit) const;

    /// The ranges in the scene's units.
    std::vector<AttributeRange> in_scene(std::vector<AttributeRange> ranges) const;
    Domain in_scene(Domain domain) const;
    ModelOutline in_scene(ModelOutline outline) const;

    /// The dimensionless number that an attribute forms, such as "cohesion/(rho g s)", and what a value in the
    /// scene's units is divided by for it. Nothing for a pure number, or without a reference.
    struct Number {
        std::string name;
        double unit;
    };
    std::optional<Number> number_of(const AttributeRange& attribute) const;

    /// The values, in the scene's units, that act as some value of this range does. A stress or a viscosity whose
    /// number is below a thousandth is negligible, and one above a thousand is rigid, so a range that reaches either
    /// covers all beyond it.
    Interval covered(const AttributeRange& in_scene) const;

private:
    const Scene& scene_;
    Reference reference_;
    double length_ = 1, time_ = 1, density_ = 1;
};

}  // namespace mote
