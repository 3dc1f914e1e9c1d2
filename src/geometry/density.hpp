#pragma once

#include <numbers>
#include <span>
#include <vector>

#include "geometry/walls.hpp"
#include "kernels/pairs.hpp"

// The SPH estimate of how densely particles are packed, with a cubic spline that reaches two spacings. Lengths are in
// spacings, so a regular grid has density 1.
namespace mote {

inline constexpr float density_reach = 2;

/// The spline's value at 0 and its factor.
inline float spline_peak(int dimension) { return std::numbers::inv_pi_v<float> * (dimension == 3 ? 1 : 10.0F / 7); }

/// The sums over one particle's neighbours, in the frame of their offsets.
struct DensitySum {
    explicit DensitySum(int dimension) : density(spline_peak(dimension)), peak_(density) {}

    /// `pairs` holds offsets in units of `length` spacings, and volumes as weights in units of `volume`. The
    /// neighbours' relative velocities are in the three columns from `velocity`. A wall, whose samples have a `normal`,
    /// counts as a layer of particles half a spacing behind them.
    void add(const PairBatch& pairs, float length, float volume, const PairBatch::Column* velocity,
             const PairBatch::Column* normal = nullptr);

    float density;
    float rate = 0;     ///< of the density's growth, times the spacing: minus the velocity's divergence, as a speed
    Vec3 gradient;      ///< of the density, with respect to the particle's own position
    float squares = 0;  ///< of each neighbour's part of the gradient

private:
    float peak_;
};

/// The density at every particle of a state. Allocates only the first time.
class DensityField {
public:
    explicit DensityField(const Scene& scene) : scene_(scene) {}

    struct Point {
        float density, rate;
        float stiffness;  ///< the squared norm of the density's gradient with respect to all positions
        Vec3 gradient;    ///< with respect to its own position
    };

    /// `walls` must reach at least two spacings. A particle that is marked as `behind` them sees their backs as walls.
    void measure(const State& state, const Walls& walls, std::span<const uint8_t> behind = {});
    std::span<const Point> points() const { return points_; }

    /// The gradient of sum_i weight_i density_i with respect to the positions that were measured. It is also that of
    /// sum_i weight_i rate_i with respect to the velocities.
    std::span<const Vec3> gradient(std::span<const float> weights);

private:
    struct Worker {
        PairBatch pairs;
        std::vector<uint32_t> found;
    };

    DensitySum sum_walls(const Walls& walls, Vec3 position, Vec3 velocity, bool behind, Worker& worker) const;

    const Scene& scene_;
    PeriodicSearch search_;
    std::vector<Vec3> positions_, gradient_, weighted_;
    std::vector<float> weights_;  ///< of the weighted particles
    std::vector<Point> points_;
    std::vector<Worker> workers_;
};

}  // namespace mote
