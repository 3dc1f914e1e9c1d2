#include "simulator/features/feature_builder.hpp"

#include <algorithm>
#include <numbers>

#include "geometry/density.hpp"
#include "simulator/features/native_math.hpp"

namespace mote {
namespace {

/// Puts features into one particle's row.
struct RowWriter {
    void operator()(Feature feature, std::span<const float> values) const {
        const Range columns = model.features[feature];
        if (columns.count == 0) return;
        for (size_t k = 0; k < values.size(); ++k) row[columns.begin + k] = values[k] / scale_of(feature, model.scales);
    }
    void operator()(Feature feature, float value) const { (*this)(feature, std::array{value}); }
    void operator()(Feature feature, Vec3 value) const { (*this)(feature, std::array{value.x, value.y, value.z}); }

    const Model& model;
    float* row;
};

void set(PairBatch::Column* columns, size_t pair, Vec3 value) {
    for (size_t axis = 0; axis < 3; ++axis) columns[axis][pair] = value[axis];
}

}  // namespace

FeatureUnits::FeatureUnits(const Model& model, const Scene& scene) {
    constexpr float pi = std::numbers::pi_v<float>;
    const Scales& scales = model.scales;
    const auto side = static_cast<float>(model.spec.lattice), dt = static_cast<float>(model.step());
    const float fineness = scene.spacing / scales.radius, reach = scales.boundary_radius;
    // The window integrates to 64π/315 over the unit ball, π/4 over the disc and 32/35 over the segment.
    if (scene.dimension == 3) {
        per_volume = std::pow(side * fineness, 3.0F) / (64 * pi / 315);
        per_area = side * side * side / (reach * reach * pi / 4);
    } else {
        per_volume = std::pow(side * fineness, 2.0F) / (pi / 4);
        per_area = side * side / (reach * 32 / 35);
    }
    per_relative_velocity = 1 / (2 * scales.residual);
    per_stretch = 1 / (4 * scales.residual * dt);
    creep = 0.3F * scales.residual;
    contact_length = scales.velocity * dt;
    look_back = sees_walls_from_midpoint(model.spec, model.stages.incompressible) ? dt / 2 : 0;
}

/// Bins the neighbours of one particle, and sums its density and its walls on the way. Each `bin` function returns
/// whether it found any.
class FeatureBuilder::Neighbourhoods {
public:
    Neighbourhoods(const StepGeometry& step, const FeatureUnits& units, uint32_t particle, Scratch& scratch)
        : step_(step),
          model_(step.geometry().model()),
          scene_(step.geometry().scene()),
          units_(units),
          scratch_(scratch),
          pairs_(scratch.pairs),
          particle_(particle),
          position_(step.predicted().position[particle]),
          velocity_(step.predicted().velocity[particle]),
          frame_(step.frame(particle)) {
        if (model_.stages.incompressible) density_.emplace(scene_.dimension);
    }

    bool bin_particles(float* bins) {
        size_t count = 0;
        step_.neighbours().each_image(position_, scratch_.found, [&](const PeriodicSearch::Image& image) {
            in_batches(image.points, pairs_, [&](std::span<const uint32_t> part) { add_particles(image, part, bins); });
            count += image.points.size();
        });
        return count > 1;
    }

    bool bin_samples(float* bins) {
        if (!step_.sees_walls(particle_)) return false;
        bool any = false;
        std::ranges::fill(scratch_.wall_attributes, 0.0F);
        const Vec3 viewpoint = position_ - units_.look_back * (velocity_ - step_.reference_velocity(particle_));
        step_.walls().samples().each_image(viewpoint, scratch_.found, [&](const PeriodicSearch::Image& image) {
            in_batches(image.points, pairs_, [&](std::span<const uint32_t> part) { add_samples(image, part, bins); });
            any = true;
        });
        return any;
    }

    /// Each is binned at its rest offset.
    bool bin_rest_neighbours(float* bins) {
        const State& state = step_.predicted();
        const auto neighbours = step_.geometry().rest_neighbours(particle_);
        in_batches(neighbours, pairs_, [&](std::span<const RestNeighbour> part) {
            for (size_t k = 0; k < part.size(); ++k) {
                const Vec3 rest = step_.rest_offset(particle_, part[k]);
                const Vec3 offset = frame_.to_local(state.position[part[k].particle] - position_);
                const Vec3 velocity = frame_.to_local(state.velocity[part[k].particle] - velocity_);
                set(pairs_.offset.data(), k, rest / model_.scales.rest_radius);
                pairs_.weight[k] = rest_neighbour_weight;
                pairs_.channel[rest_one][k] = 1;
                set(&pairs_.channel[rest_stretch], k, units_.per_stretch * (offset - rest));
                set(&pairs_.channel[rest_velocity], k, units_.per_relative_velocity * velocity);
                pairs_.channel[rest_extension][k] = units_.per_stretch * (norm(offset) - part[k].length);
            }
            flush(bins);
        });
        return !neighbours.empty();
    }

    /// After the binning.
    void put_own_features(bool sees_wall, float* row) {
        const ConstMatrix attributes = step_.geometry().attributes();
        const RowWriter put{model_, row};
        const ParticleInputs<NativeMath> particle{frame_.to_local(velocity_ - step_.reference_velocity(particle_)),
                                                  frame_.to_local(step_.acceleration(particle_)),
                                                  frame_.to_local(step_.change().velocity[particle_]),
                                                  scene_.is_prescribed(particle_) ? 1.0F : 0.0F,
                                                  step_.geometry().log_mass(particle_),
                                                  wall_share<NativeMath>(step_.wall_distance(particle_), step_.reach()),
                                                  step_.bodies().crowding(particle_),
                                                  {attributes[particle_], attributes.cols}};
        put_particle_features(particle, units_, put);
        if (density_)
            put_density_features<NativeMath>({density_->density, density_->rate, density_->gradient}, model_.scales,
                                             put);
        if (sees_wall) put_wall_features(wall_means(), particle.velocity, model_.scales, units_, put);
    }

private:
    void flush(float* bins) {
        ball_to_cube(pairs_);
        bin_pairs(pairs_, model_.spec.lattice, bins);
    }

    void add_particles(const PeriodicSearch::Image& image, std::span<const uint32_t> part, float* bins) {
        const float radius = model_.scales.radius;
        PairBatch::Column* velocity = &pairs_.channel[particle_velocity];
        gather_local(part, image.positions, image.center, frame_, 1 / radius, pairs_.offset.data());
        gather_local(part, step_.predicted().velocity.data(), velocity_, frame_, units_.per_relative_velocity,
                     velocity);
        weigh_others(part, image.home ? particle_ : no_point, units_.per_volume, pairs_);
        complete_particle_channels(pairs_, units_.per_relative_velocity * units_.creep);
        if (density_) density_->add(pairs_, radius / scene_.spacing, 1 / units_.per_volume, velocity);
        flush(bins);
    }

    void add_samples(const PeriodicSearch::Image& image, std::span<const uint32_t> part, float* bins) {
        const Boundary& boundary = step_.walls().boundary();
        const ConstMatrix attributes = step_.geometry().wall_attributes();
        const float radius = model_.scales.boundary_radius;
        PairBatch::Column *normal = &pairs_.channel[sample_normal], *velocity = &pairs_.channel[sample_velocity];
        gather_local(part, image.positions, image.center, frame_, 1 / radius, pairs_.offset.data());
        gather_local(part, boundary.normal.data(), {}, frame_, 1, normal);
        gather_local(part, boundary.velocity.empty() ? nullptr : boundary.velocity.data(), velocity_, frame_,
                     units_.per_relative_velocity, velocity);
        for (size_t k = 0; k < part.size(); ++k) pairs_.weight[k] = units_.per_area * boundary.area[part[k]];
        for (size_t k = 0; step_.behind()[particle_] != 0 && k < part.size(); ++k) {
            if (step_.sees_back(particle_, part[k])) reverse_normal(pairs_, k);
        }
        PairBatch::Column sharp;
        complete_sample_channels(pairs_, sharp, wall_sums_);
        for (size_t a = 0; a < attributes.cols; ++a) {
            for (size_t k = 0; k < part.size(); ++k) scratch_.wall_attributes[a] += sharp[k] * attributes[part[k]][a];
        }
        if (density_) {
            const float unit_area = units_.per_area * scene_.spacing * (scene_.dimension == 3 ? scene_.spacing : 1);
            density_->add(pairs_, radius / scene_.spacing, 1 / unit_area, velocity, normal);
        }
        flush(bins);
    }

    WallInputs<NativeMath> wall_means() {
        const auto vector = [&](size_t first) {
            return Vec3{wall_sums_[first], wall_sums_[first + 1], wall_sums_[first + 2]};
        };
        const float per_weight = 1 / (wall_sums_[sample_one] + wall_epsilon);
        for (float& attribute : scratch_.wall_attributes) attribute *= per_weight;
        return {wall_sums_[sample_one] * per_weight,
                per_weight * wall_sums_[sample_distance] / sample_distance_gain * model_.scales.boundary_radius,
                per_weight * vector(sample_normal),
                (per_weight / units_.per_relative_velocity) * vector(sample_velocity), scratch_.wall_attributes};
    }

    const StepGeometry& step_;
    const Model& model_;
    const Scene& scene_;
    const FeatureUnits& units_;
    Scratch& scratch_;
    PairBatch& pairs_;
    uint32_t particle_;
    Vec3 position_, velocity_;
    Basis frame_;
    std::optional<DensitySum> density_;
    std::array<float, lattice_channels> wall_sums_{};
};

FeatureBuilder::FeatureBuilder(const StepGeometry& step, size_t workers)
    : step_(step), units_(step.geometry().model(), step.geometry().scene()), scratch_(workers) {
    for (Scratch& scratch : scratch_) {
        scratch.found.resize(CellList::buffer_size(std::max(size(), step.geometry().walls().boundary().size())));
        scratch.wall_attributes.resize(step.geometry().wall_attributes().cols);
    }
}

std::array<bool, branch_count> FeatureBuilder::fill(size_t first, const FeatureRows& rows, size_t worker) {
    std::array<bool, branch_count> used{};
    used[own_branch] = true;
    for (size_t row = 0; row < rows[own_branch].rows; ++row) {
        for (const Matrix& branch : rows) {
            if (branch.data != nullptr) std::fill_n(branch[row], branch.cols, 0.0F);
        }
        Neighbourhoods around(step_, units_, step_.particle(first + row), scratch_[worker]);
        const auto bin = [&](Branch branch, auto function) {
            const bool any = rows[branch].data != nullptr && (around.*function)(rows[branch][row]);
            used[branch] = used[branch] || any;
            return any;
        };
        bin(spatial_branch, &Neighbourhoods::bin_particles);
        bin(topology_branch, &Neighbourhoods::bin_rest_neighbours);
        around.put_own_features(bin(boundary_branch, &Neighbourhoods::bin_samples), rows[own_branch][row]);
    }
    return used;
}

}  // namespace mote
