#include "training/autodiff/tensor_features.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/linalg_cross.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>

#include "geometry/density.hpp"
#include "kernels/pairs.hpp"
#include "simulator/features/particle_features.hpp"
#include "training/autodiff/tensor_math.hpp"
#include "training/autodiff/tensor_pairs.hpp"

namespace mote {
namespace {

Tensor pick(const Tensor& x, const Tensor& rows) { return x.index_select(0, rows); }
Tensor length(const Tensor& x) { return (row_dot(x, x) + 1e-24).sqrt(); }
Tensor unit(const Tensor& x) { return x / length(x); }
Tensor ones_beside(const Tensor& x) { return x.new_ones({x.size(0), 1}); }

/// Collects features, and joins them in the model's order. Those that were not put are zero.
struct ColumnWriter {
    void operator()(Feature feature, const Tensor& value) {
        parts[static_cast<size_t>(feature)] =
            row_of(feature).scale == nullptr ? value : value / scale_of(feature, model.scales);
    }

    Tensor joined(const Tensor& like) const {
        std::vector<Tensor> used;
        for (size_t k = 0; k < parts.size(); ++k) {
            const int64_t width = extent(model.features[feature_table[k].id].count);
            if (width > 0) used.push_back(parts[k].defined() ? parts[k] : like.new_zeros({like.size(0), width}));
        }
        return at::cat(used, 1);
    }

    const Model& model;
    std::array<Tensor, feature_table.size()> parts{};
};

/// The neighbourhoods of FeatureBuilder, a whole scene at a time.
class TensorFeatures {
public:
    TensorFeatures(const StepGeometry& step, const TensorPrediction& predicted, const Operations& operations,
                   const Perturbations& perturbations)
        : step_(step),
          perturbations_(perturbations),
          geometry_(step.geometry()),
          scales_(geometry_.model().scales),
          units_(geometry_.model(), geometry_.scene()),
          operations_(operations),
          predicted_(predicted),
          state_(predicted.state),
          order_(by_row<int64_t>([](size_t i) { return extent(i); })),
          position_(pick(state_.position, order_)),
          velocity_(pick(state_.velocity, order_)),
          relative_velocity_(velocity_ - pick(predicted.reference, order_)),
          frames_(frames()) {}

    const Tensor& token_frames() const { return frames_; }

    NetworkInput build() const {
        const Model& model = geometry_.model();
        const ParticleInputs<TensorMath> particle = particle_inputs();
        ColumnWriter put{model};
        put_particle_features(particle, units_, put);
        NetworkInput input;
        Tensor density = position_.new_zeros({extent(step_.size()), density_sums});
        if (model.spec.spatial) input.features[spatial_branch] = spatial(density);
        if (model.spec.boundary) {
            WallInputs<TensorMath> wall;
            input.features[boundary_branch] = boundary(density, wall);
            put_wall_features(wall, particle.velocity, scales_, units_, put);
        }
        if (model.stages.incompressible) put_density_features(density_inputs(density), scales_, put);
        if (model.spec.topology && geometry_.has_topology()) input.features[topology_branch] = topology();
        input.features[own_branch] = put.joined(position_);
        const Tensor view = to_tensor(std::span(&step_.view(), 1))[0];
        input.position = by_row<Vec3>([&](size_t i) { return step_.token_position(i); }) +
                         variation(position_).mm(view.t()) / scales_.radius;
        input.scenes = {{0, step_.size()}};
        return input;
    }

private:
    static constexpr int64_t density_sums = 5;  ///< the density, its rate and its gradient

    /// Pairs of a row and a neighbour, with the row's frame.
    struct Pairs {
        Tensor row, other;
        Tensor frames;  ///< [P,3,3], or [3,3] where all rows share the view
        Tensor shift;   ///< in a periodic scene: from where the neighbour is stored to the image that is seen
        Tensor side;    ///< -1 for a sample that is seen from behind; undefined if none is
    };

    template <class T, class Value>
    Tensor by_row(const Value& value) const {
        std::vector<T> values(step_.size());
        for (size_t row = 0; row < values.size(); ++row) values[row] = value(step_.particle(row));
        return to_tensor(values);
    }

    ParticleInputs<TensorMath> particle_inputs() const {
        Tensor acceleration = by_row<Vec3>([&](size_t i) { return step_.acceleration(i); });
        if (perturbations_.acceleration.defined())
            acceleration = acceleration + pick(perturbations_.acceleration, order_);
        return {to_local(frames_, relative_velocity_),
                to_local(frames_, acceleration),
                to_local(frames_, pick(predicted_.impulse, order_)),
                by_row<float>([&](size_t i) { return geometry_.scene().is_prescribed(i) ? 1.0F : 0.0F; }).unsqueeze(1),
                by_row<float>([&](size_t i) { return geometry_.log_mass(i); }).unsqueeze(1),
                wall_share<TensorMath>(pick(predicted_.wall_distance, order_), step_.reach()),
                geometry_.model().spec.pair_impulses ? pick(TensorPairs(step_, state_.position).crowding, order_)
                                                     : ones_beside(position_),
                perturbed(pick(to_tensor(geometry_.attributes()), order_), perturbations_.attributes)};
    }

    /// `each(particle, add)` calls add(neighbour) for the particle's neighbours.
    template <class Each>
    Pairs pairs_of(const Each& each) const {
        std::vector<int64_t> rows, others;
        for (size_t row = 0; row < step_.size(); ++row) {
            each(step_.particle(row), [&](uint32_t other) { others.push_back(other); });
            rows.resize(others.size(), extent(row));
        }
        const Tensor row = to_tensor(rows);
        return {row, to_tensor(others), has_local_frames() ? pick(frames_, row) : frames_[0], {}, {}};
    }

    /// Each particle with the images of `points` in reach of it. With `particles`, those are the particles themselves.
    Pairs pairs_within(const PeriodicSearch& search, const std::vector<Vec3>& points, bool particles) const {
        const float look_back = particles ? 0 : units_.look_back;
        const Vec3 period = geometry_.scene().box.period();
        std::vector<uint32_t> found;
        std::vector<Vec3> shifts;
        std::vector<float> sides;
        const bool any_behind = !particles && std::ranges::count(step_.behind(), 1) > 0;
        Pairs pairs = pairs_of([&](uint32_t i, const auto& add) {
            if (!particles && !step_.sees_walls(i)) return;
            const Vec3 center = step_.predicted().position[i] -
                                look_back * (step_.predicted().velocity[i] - step_.reference_velocity(i));
            search.each_image(center, found, [&](const PeriodicSearch::Image& image) {
                for (const uint32_t j : image.points) {
                    if (particles && image.is_self(j, i)) continue;
                    add(j);
                    if (any_behind) sides.push_back(step_.sees_back(i, j) ? -1 : 1);
                    if (period != Vec3{})
                        shifts.push_back(whole_periods(image.offset(j) - (points[j] - center), period));
                }
            });
        });
        if (!shifts.empty()) pairs.shift = to_tensor(shifts);
        if (any_behind) pairs.side = to_tensor(sides).unsqueeze(1);
        return pairs;
    }

    Tensor offsets(const Pairs& pairs, const Tensor& theirs) const {
        const Tensor stored = pick(theirs, pairs.other) - pick(position_, pairs.row);
        return to_local(pairs.frames, pairs.shift.defined() ? stored + pairs.shift : stored);
    }

    static Tensor relative(const Pairs& pairs, const Tensor& theirs, const Tensor& own) {
        return to_local(pairs.frames, pick(theirs, pairs.other) - pick(own, pairs.row));
    }

    Tensor bin(const Pairs& pairs, const Tensor& offset, const Tensor& weight, at::TensorList channels) const {
        const Tensor window = (1 - row_dot(offset, offset)).clamp_min(0).pow(3);
        const Tensor stretch = length(offset) / offset.abs().amax(1, true).clamp_min(1e-12);
        return operations_.bin(pairs.row, offset * stretch, at::cat(channels, 1) * (weight * window), step_.size(),
                               geometry_.model().spec.lattice);
    }

    bool has_local_frames() const { return geometry_.has_topology() && geometry_.model().spec.local_frames; }

    Tensor frames() const {
        Tensor fixed = by_row<Basis>([&](size_t) { return step_.view(); });
        if (!has_local_frames()) return fixed;
        const auto towards = [&](size_t anchor) {
            const Tensor other = by_row<int64_t>([&](size_t i) { return geometry_.anchors(i)[anchor]; });
            return pick(state_.position, other) - position_;
        };
        const Tensor local =
            by_row<int64_t>([&](size_t i) { return geometry_.has_local_frame(i) ? 1 : 0; }).to(at::kBool);
        // Rows without anchors take the view's axes here, so that no zero is normalised on the way to a gradient.
        const Tensor x = unit(at::where(local.unsqueeze(1), towards(0), fixed.select(1, 0)));
        const Tensor z = unit(at::linalg_cross(x, unit(at::where(local.unsqueeze(1), towards(1), fixed.select(1, 1)))));
        return at::stack({x, at::linalg_cross(z, x), step_.view().mirrors() ? -z : z}, 1);
    }

    /// Adds the pairs to the sums of density, rate and gradient. Offsets are in spacings.
    void add_density(const Pairs& pairs, const Tensor& offset, const Tensor& velocity, const Tensor& volume,
                     Tensor& sums) const {
        if (!geometry_.model().stages.incompressible) return;
        const Tensor q = (row_dot(offset, offset) + 1e-12).sqrt(), outer = (2 - q).clamp_min(0),
                     inner = (1 - q).clamp_min(0);
        const Tensor gradient = (0.75 * outer.square() - 3 * inner.square()) / q * offset;
        const Tensor values = at::cat({0.25 * outer.pow(3) - inner.pow(3), -row_dot(gradient, velocity), gradient}, 1);
        sums = sums.index_add(0, pairs.row, spline_peak(geometry_.scene().dimension) * volume * values);
    }

    DensityInputs<TensorMath> density_inputs(const Tensor& sums) const {
        const auto parts = sums.split_with_sizes({1, 1, 3}, 1);
        return {parts[0] + spline_peak(geometry_.scene().dimension), units_.per_relative_velocity * parts[1], parts[2]};
    }

    Tensor spatial(Tensor& density) const {
        const Pairs pairs = pairs_within(step_.neighbours(), step_.predicted().position, true);
        const Tensor offset = offsets(pairs, state_.position) / scales_.radius;
        const Tensor velocity = relative(pairs, state_.velocity, velocity_), one = ones_beside(offset);
        add_density(pairs, offset * (scales_.radius / geometry_.scene().spacing), velocity, one, density);
        const Tensor crowding =
            (crowding_base - crowding_base * crowding_narrowing * row_dot(offset, offset)).clamp_min(0).pow(3);
        return bin(pairs, offset, units_.per_volume * one,
                   {one, units_.per_relative_velocity * velocity, soft_direction<TensorMath>(velocity, units_.creep),
                    crowding});
    }

    Tensor boundary(Tensor& density, WallInputs<TensorMath>& wall) const {
        const Boundary& samples = step_.walls().boundary();
        const Pairs pairs = pairs_within(step_.walls().samples(), samples.position, false);
        const Tensor points = perturbed(to_tensor(samples.position), sample_perturbation(geometry_, perturbations_));
        const Tensor motion = samples.velocity.empty() ? points.new_zeros(points.sizes()) : to_tensor(samples.velocity);
        Tensor offset = offsets(pairs, points);
        if (units_.look_back > 0)
            offset = offset.add(to_local(pairs.frames, pick(relative_velocity_, pairs.row)), units_.look_back);
        offset = offset / scales_.boundary_radius;
        const Tensor velocity = relative(pairs, motion, velocity_), one = ones_beside(offset);
        Tensor normal = to_local(pairs.frames, pick(to_tensor(samples.normal), pairs.other));
        if (pairs.side.defined()) normal = pairs.side * normal;
        const Tensor area = pick(to_tensor(samples.area), pairs.other).unsqueeze(1), weight = units_.per_area * area;
        const Scene& scene = geometry_.scene();
        add_density(pairs, offset * (scales_.boundary_radius / scene.spacing) - 0.5 * normal, velocity,
                    area / std::pow(scene.spacing, scene.dimension - 1), density);
        const Tensor distance = -row_dot(offset, normal), inside = 1 - row_dot(offset, offset);

        const Tensor attributes = perturbed(to_tensor(geometry_.wall_attributes()), perturbations_.boundary_attributes);
        const Tensor values = at::cat({one, distance, normal, velocity, pick(attributes, pairs.other)}, 1);
        const Tensor sharp = weight * (inside * (inside > wall_cutoff)).pow(wall_sharpness);
        const Tensor sums = values.new_zeros({extent(step_.size()), values.size(1)})
                                .scatter_add(0, pairs.row.unsqueeze(1).expand_as(values), sharp * values);
        const auto means =
            (sums / (sums.narrow(1, 0, 1) + wall_epsilon)).split_with_sizes({1, 1, 3, 3, attributes.size(1)}, 1);
        wall = {means[0], means[1] * scales_.boundary_radius, means[2], means[3], means[4]};
        return bin(pairs, offset, weight,
                   {one, normal, units_.per_relative_velocity * velocity, sample_distance_gain * distance});
    }

    Tensor topology() const {
        std::vector<Vec3> rest_offsets;
        const Pairs pairs = pairs_of([&](uint32_t i, const auto& add) {
            for (const RestNeighbour& neighbour : geometry_.rest_neighbours(i)) {
                add(neighbour.particle);
                rest_offsets.push_back(step_.rest_offset(i, neighbour));
            }
        });
        const Tensor rest = to_tensor(rest_offsets), one = ones_beside(rest);
        const Tensor offset = offsets(pairs, state_.position);
        return bin(pairs, rest / scales_.rest_radius, rest_neighbour_weight * one,
                   {one, units_.per_stretch * (offset - rest),
                    units_.per_relative_velocity * relative(pairs, state_.velocity, velocity_),
                    units_.per_stretch * (length(offset) - length(rest))});
    }

    const StepGeometry& step_;
    const Perturbations& perturbations_;
    const SceneGeometry& geometry_;
    const Scales& scales_;
    FeatureUnits units_;
    const Operations& operations_;
    const TensorPrediction& predicted_;
    const TensorState& state_;
    Tensor order_, position_, velocity_, relative_velocity_, frames_;
};

}  // namespace

TensorPrediction TensorPrediction::of(const StepGeometry& step) {
    std::vector<Vec3> references(step.size());
    std::vector<float> distances(step.size());
    for (size_t i = 0; i < step.size(); ++i) {
        references[i] = step.reference_velocity(i);
        distances[i] = step.wall_distance(i);
    }
    return {to_tensors(step.predicted()), to_tensor(step.change().velocity), to_tensor(references),
            to_tensor(distances).unsqueeze(1)};
}

NetworkInput tensor_input(const StepGeometry& step, const TensorPrediction& predicted, const Operations& operations,
                          const Perturbations& perturbations, Tensor& frames) {
    const TensorFeatures features(step, predicted, operations, perturbations);
    frames = features.token_frames();
    return features.build();
}

}  // namespace mote
