#pragma once

#include <string>
#include <vector>

#include "core/scene.hpp"
#include "kernels/matrix.hpp"
#include "simulator/model/parameters.hpp"

namespace mote {

struct Interval {
    double low = HUGE_VAL, high = -HUGE_VAL;

    bool empty() const { return !(low <= high); }
    void include(double value) {
        low = std::min(low, value);
        high = std::max(high, value);
    }
};

struct AttributeRange {
    std::string name, unit;
    Interval range;
    bool logarithmic = false;

    bool spans_factor(double factor) const { return range.low > 0 && range.high >= factor * range.low; }
    bool constant() const { return range.high - range.low <= 1e-6 * std::abs(range.high); }

    /// Maps the range to [-1, 1].
    float normalize(float value) const;
};

/// What the training data was like. A scene must match the first four, and is warned about outside the rest.
struct Domain {
    double dt = 0;
    std::string units = "si";
    int dimension = 3;
    std::vector<AttributeRange> attributes, boundary_attributes;  ///< those that vary, which the network reads
    std::vector<AttributeRange> constants, boundary_constants;    ///< those that do not, which a scene may lack
    Interval spacing, gravity, speed;
    Interval depth, wall_speed, crowding;  ///< as step/watch.hpp measures them; empty if they are not known
    bool saw_boundary = false, saw_moving_boundary = false, saw_prescribed = false, saw_force = false;
    bool saw_hanging = false;  ///< a body that sticks to an overhang
    bool saw_topology = false, saw_no_topology = false;
    bool saw_true_velocity = false, saw_derived_velocity = false;
    std::shared_ptr<const Molecule> molecule;  ///< the one that a molecular model knows
};

/// What a model's step is made of, besides its network.
struct Stages {
    bool springs = false;            ///< edges act in the predictor
    bool incompressible = false;     ///< density is a feature, and crowding is relieved
    bool absolute_supports = false;  ///< a supported body is seen as if its walls and handles stood still
    std::vector<std::string> features = names_of(feature_table), outputs = names_of(output_table);
};

/// All of a model but its weights.
struct ModelOutline {
    ModelOutline(const ModelSpec& spec, Scales scales, Domain domain, Stages stages = {});

    ModelSpec spec;
    Scales scales;
    Domain domain;
    Stages stages;
    ColumnLayout<Feature> features;
    ColumnLayout<Output> outputs;
    ParameterTable table;
};

/// The learned corrector: immutable while it runs, and shared by any number of steppers.
struct Model : ModelOutline {
    /// With zero weights, which give no correction, and input scales of one.
    explicit Model(ModelOutline outline);
    Model(const ModelSpec& spec, Scales scales, Domain domain, Stages stages = {})
        : Model(ModelOutline(spec, std::move(scales), std::move(domain), std::move(stages))) {}

    /// Draws the initial weights of training.
    void initialize(uint64_t seed);

    /// The time that one pass of the network covers.
    double step() const { return domain.dt * static_cast<double>(spec.stride); }

    ConstMatrix matrix(size_t parameter) const {
        return {weights[parameter].data(), table.parameters[parameter].rows, table.parameters[parameter].cols};
    }

    std::vector<std::vector<float>> weights;  ///< one for each parameter of the table
    std::string training = "{}";              ///< JSON: how it was trained
};

}  // namespace mote
