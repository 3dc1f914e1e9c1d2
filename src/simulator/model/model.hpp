#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/scene.hpp"
#include "kernels/matrix.hpp"
#include "simulator/model/parameters.hpp"

namespace mote {

/// Typical sizes in the training data, in its units. They make the network's inputs and outputs of order one.
struct Scales {
    float radius = 1, boundary_radius = 1, rest_radius = 1;  ///< of the three neighbourhoods
    float velocity = 1, acceleration = 1;
    float residual = 1;  ///< of dv, the velocity that the predictor misses

    // dx = dt (lag dv + drift residual * output). The lag is 1/2 for a steady force and 1 for backward differences.
    float lag = 0.5F, drift = 0.1F;

    float clearance = 0;  ///< how near particles come to a wall; negative if they sink in

    float density_ceiling = 0;     ///< of incompressible data, and 0 for any other; see geometry/density.hpp
    std::vector<float> springs{};  ///< see physics/springs/springs.hpp; empty for the plain predictor
};

struct Interval {
    double low = HUGE_VAL, high = -HUGE_VAL;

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
    bool saw_boundary = false, saw_moving_boundary = false, saw_prescribed = false, saw_force = false;
    bool saw_topology = false, saw_no_topology = false;
    bool saw_true_velocity = false, saw_derived_velocity = false;
    std::shared_ptr<const Molecule> molecule;  ///< the one that a molecular model knows
};

ParameterTable table_for(const ModelSpec& spec, const Domain& domain);

/// A corrector: constant while it runs, and shared by any number of steppers.
struct Model {
    /// With every weight zero, which corrects nothing, and every input scale one.
    Model(const ModelSpec& spec, const Scales& scales, Domain domain);

    /// Draws the initial weights of training.
    void initialize(uint64_t seed);

    /// The time that one pass of the network covers.
    double step() const { return domain.dt * static_cast<double>(spec.stride); }

    ConstMatrix matrix(size_t parameter) const {
        return {weights[parameter].data(), table.parameters[parameter].rows, table.parameters[parameter].cols};
    }

    ModelSpec spec;
    Scales scales;
    Domain domain;
    ParameterTable table;
    std::vector<std::vector<float>> weights;  ///< one for each parameter of the table
    std::string training = "{}";              ///< JSON: how it was trained
};

/// An engine's network for a molecule: from [atoms, features] to [atoms, output_width].
using AtomNetwork = std::function<void(ConstMatrix features, Matrix output)>;

}  // namespace mote
