#pragma once

#include <array>
#include <vector>

#include "geometry/density.hpp"
#include "kernels/lattice.hpp"
#include "simulator/features/geometry.hpp"

// What the network sees of a particle, all in that particle's frame. docs/method.md lists the columns, and
// training/autodiff/tensor_features.cpp computes the same in differentiable tensor operations.
namespace mote {

inline constexpr size_t motion_features = 12, density_features = 5, wall_features = 20;

/// In residuals: the speed below which a particle can be held.
inline constexpr float hold_speed = 0.25F;

/// A particle that is held this firmly, and is left with less than this share of that speed, stops dead. Otherwise the
/// last creep of a settling deposit would go on for ever.
inline constexpr float firm_hold = 0.5F, stopping_share = 0.25F;

size_t own_feature_count(const ModelSpec& spec, const Domain& domain);

/// The units of the features, as factors where they multiply.
struct FeatureUnits {
    FeatureUnits(const Model& model, const Scene& scene);

    float per_volume;  ///< the weight of a neighbour, such that a cell in the bulk sums to about 1
    float per_area;    ///< likewise for a unit of wall area
    float per_relative_velocity, per_stretch;
    float creep;           ///< the speed below which a direction of motion fades out
    float contact_length;  ///< about as far as a particle travels in a step
    float look_back;       ///< walls are seen from the predicted position less this time at the predicted velocity
};

/// Over a stride a particle sees walls from halfway, so they need be in sight for only half as far. The density of
/// incompressible data needs those around the predicted position.
inline bool sees_walls_from_halfway(const ModelSpec& spec, const Scales& scales) {
    return spec.stride > 1 && scales.density_ceiling == 0;
}

/// Walls are summed under the window to this further power, so that the nearest one dominates.
inline constexpr int wall_sharpness = 12;
inline constexpr float wall_epsilon = 1e-7F;

/// Rows of features for each branch. A branch with no data is left out.
using FeatureRows = std::array<Matrix, branch_count>;

/// Computes features, with the scratch space of one thread.
class FeatureBuilder {
public:
    /// Takes now the memory that the scene will need.
    explicit FeatureBuilder(const SceneGeometry& geometry);

    /// Fills the rows from `first` on. Returns, for each branch, whether any of them is not zero.
    std::array<bool, branch_count> fill(const StepGeometry& step, size_t first, const FeatureRows& rows);

private:
    struct Subject;
    struct WallSums;

    bool bin_spatial(Subject& subject, float* bins);
    bool bin_boundary(Subject& subject, float* bins, WallSums& sums);
    void bin_particles(Subject& subject, const PeriodicSearch::Image& image, float* bins);
    void bin_samples(Subject& subject, const PeriodicSearch::Image& image, float* bins, WallSums& sums);
    bool bin_topology(const Subject& subject, float* bins);
    void describe_wall(const WallSums& sums, Vec3 own_velocity, float* out) const;
    void describe_density(const Subject& subject, float* out) const;
    void flush(float* bins);

    const Model& model_;
    FeatureUnits units_;
    PairBatch pairs_;
    std::vector<uint32_t> found_;
};

/// Whether the head's output is zero whatever it is given, as when training found nothing to add to the springs.
bool corrects_nothing(const Model& model);

/// Adds the head's output for one particle to its predicted state.
void apply_correction(const StepGeometry& step, size_t particle, const float* output, State& state);

}  // namespace mote
