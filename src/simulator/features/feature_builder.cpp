#include "simulator/features/feature_builder.hpp"

#include <algorithm>
#include <numbers>

namespace mote {
namespace {

float sigmoid(float x) { return 1 / (1 + std::exp(std::min(-x, 40.0F))); }
float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(std::max(x, -40.0F))); }

/// The direction of a velocity, fading to zero below the speed `creep`: the shape of a friction law.
Vec3 direction(Vec3 velocity, float creep) {
    return (1 / std::sqrt(squared_norm(velocity) + creep * creep)) * velocity;
}

float* put(float* out, float value) {
    *out = value;
    return out + 1;
}
float* put(float* out, Vec3 value) { return put(put(put(out, value.x), value.y), value.z); }

void set(PairBatch::Column* columns, size_t pair, Vec3 value) {
    columns[0][pair] = value.x;
    columns[1][pair] = value.y;
    columns[2][pair] = value.z;
}

}  // namespace

size_t own_feature_count(const ModelSpec& spec, const Domain& domain) {
    const size_t wall = spec.boundary ? wall_features + domain.boundary_attributes.size() : 0;
    return motion_features + 2 + domain.attributes.size() + density_features + wall;
}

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
    look_back = sees_walls_from_halfway(model.spec, scales) ? dt / 2 : 0;
}

struct FeatureBuilder::Subject {
    const StepGeometry& step;
    uint32_t particle;
    Vec3 position, velocity;
    Basis frame;
    std::optional<DensitySum> density{};
};

struct FeatureBuilder::WallSums {
    std::array<float, lattice_channels> channels{};
    std::span<float> attributes;
};

FeatureBuilder::FeatureBuilder(const SceneGeometry& geometry)
    : model_(geometry.model()),
      units_(model_, geometry.scene()),
      found_(CellList::buffer_size(std::max(geometry.scene().size(), geometry.scene().boundary.size()))) {}

void FeatureBuilder::flush(float* bins) {
    ball_to_cube(pairs_);
    bin_pairs(pairs_, model_.spec.lattice, bins);
}

bool FeatureBuilder::bin_spatial(Subject& subject, float* bins) {
    size_t count = 0;
    subject.step.neighbours().each_image(subject.position, found_, [&](const PeriodicSearch::Image& image) {
        bin_particles(subject, image, bins);
        count += image.points.size();
    });
    return count > 1;
}

bool FeatureBuilder::bin_boundary(Subject& subject, float* bins, WallSums& sums) {
    bool any = false;
    const Vec3 eye = subject.position - units_.look_back * subject.velocity;
    subject.step.walls().samples().each_image(eye, found_, [&](const PeriodicSearch::Image& image) {
        bin_samples(subject, image, bins, sums);
        any = true;
    });
    return any;
}

/// Channels: 1, relative velocity, its direction, and a second, narrower window for crowding.
void FeatureBuilder::bin_particles(Subject& subject, const PeriodicSearch::Image& image, float* bins) {
    const Vec3* velocities = subject.step.predicted().velocity.data();
    const float radius = model_.scales.radius, spacing = subject.step.geometry().scene().spacing;
    in_batches(image.points, pairs_, [&](std::span<const uint32_t> part) {
        gather_local(part, image.positions, image.center, subject.frame, 1 / radius, pairs_.offset.data());
        gather_local(part, velocities, subject.velocity, subject.frame, units_.per_relative_velocity,
                     &pairs_.channel[1]);
        weigh_others(part, image.home ? subject.particle : no_point, units_.per_volume, pairs_);
        complete_particle_channels(pairs_, units_.per_relative_velocity * units_.creep);
        if (subject.density) subject.density->add(pairs_, radius / spacing, 1 / units_.per_volume, &pairs_.channel[1]);
        flush(bins);
    });
}

/// Channels: 1, normal, relative velocity, and the distance from the sample's plane.
void FeatureBuilder::bin_samples(Subject& subject, const PeriodicSearch::Image& image, float* bins, WallSums& sums) {
    static_assert(wall_sharpness == 12);
    const Boundary& boundary = subject.step.walls().boundary();
    const ConstMatrix constants = subject.step.geometry().wall_constants();
    const Scene& scene = subject.step.geometry().scene();
    const float radius = model_.scales.boundary_radius;
    in_batches(image.points, pairs_, [&](std::span<const uint32_t> part) {
        gather_local(part, image.positions, image.center, subject.frame, 1 / radius, pairs_.offset.data());
        gather_local(part, boundary.normal.data(), {}, subject.frame, 1, &pairs_.channel[1]);
        gather_local(part, boundary.velocity.empty() ? nullptr : boundary.velocity.data(), subject.velocity,
                     subject.frame, units_.per_relative_velocity, &pairs_.channel[4]);
        for (size_t k = 0; k < part.size(); ++k) pairs_.weight[k] = units_.per_area * boundary.area[part[k]];
        PairBatch::Column sharp;
        complete_sample_channels(pairs_, sharp, sums.channels);
        for (size_t a = 0; a < constants.cols; ++a) {
            for (size_t k = 0; k < part.size(); ++k) sums.attributes[a] += sharp[k] * constants[part[k]][a];
        }
        if (subject.density) {
            const float unit_area = units_.per_area * scene.spacing * (scene.dimension == 3 ? scene.spacing : 1);
            subject.density->add(pairs_, radius / scene.spacing, 1 / unit_area, &pairs_.channel[4], &pairs_.channel[1]);
        }
        flush(bins);
    });
}

/// Looked up at the rest offset. Channels: 1, the offset's change from rest, relative velocity, change of length.
bool FeatureBuilder::bin_topology(const Subject& subject, float* bins) {
    const State& state = subject.step.predicted();
    const auto neighbours = subject.step.geometry().rest_neighbours(subject.particle);
    in_batches(neighbours, pairs_, [&](std::span<const RestNeighbour> part) {
        for (size_t k = 0; k < part.size(); ++k) {
            const Vec3 rest = subject.step.rest_offset(subject.particle, part[k]);
            const Vec3 offset = subject.frame.to_local(state.position[part[k].particle] - subject.position);
            const Vec3 velocity = subject.frame.to_local(state.velocity[part[k].particle] - subject.velocity);
            set(pairs_.offset.data(), k, rest / model_.scales.rest_radius);
            pairs_.weight[k] = 4;
            pairs_.channel[0][k] = 1;
            set(&pairs_.channel[1], k, units_.per_stretch * (offset - rest));
            set(&pairs_.channel[4], k, units_.per_relative_velocity * velocity);
            pairs_.channel[7][k] = units_.per_stretch * (norm(offset) - part[k].length);
        }
        flush(bins);
    });
    return !neighbours.empty();
}

/// The lattice is too coarse to tell touching from nearly touching; these features of the nearest wall do.
void FeatureBuilder::describe_wall(const WallSums& sums, Vec3 own_velocity, float* out) const {
    const auto& sum = sums.channels;
    const float per_weight = 1 / (sum[0] + wall_epsilon), cover = sum[0] * per_weight;
    const Vec3 normal = per_weight * Vec3{sum[1], sum[2], sum[3]};
    const Vec3 velocity = (per_weight / units_.per_relative_velocity) * Vec3{sum[4], sum[5], sum[6]};
    const float distance =
        per_weight * sum[7] / 4 * model_.scales.boundary_radius + units_.look_back * dot(own_velocity, normal);
    const float gap = (distance - model_.scales.clearance) / units_.contact_length;
    const float touch = cover * sigmoid(2 - 6 * gap), near = cover * sigmoid(2 - 1.5F * gap);
    const float depth = cover * softplus(-6 * gap) / 2;
    const float approach = dot(velocity, normal), impact = touch * approach * units_.per_relative_velocity;
    out = put(put(out, cover), normal);
    out = put(put(put(out, near), touch), touch * normal);
    out = put(put(out, depth), depth * normal);
    out = put(put(out, impact), impact * normal);
    put(out, touch * direction(velocity - approach * normal, units_.creep));
    for (float& attribute : sums.attributes) attribute *= per_weight;
}

/// Nor can the lattice tell a density that is off by one per cent.
void FeatureBuilder::describe_density(const Subject& subject, float* out) const {
    if (!subject.density) return;
    out = put(out, std::tanh(10 * (subject.density->density / model_.scales.density_ceiling - 1)));
    out = put(out, std::tanh(subject.density->rate));
    put(out, 2 * subject.density->gradient);
}

std::array<bool, branch_count> FeatureBuilder::fill(const StepGeometry& step, size_t first, const FeatureRows& rows) {
    const Scene& scene = step.geometry().scene();
    const ConstMatrix constants = step.geometry().constants();
    std::array<bool, branch_count> used{false, false, false, true};
    for (size_t row = 0; row < rows[own_branch].rows; ++row) {
        for (const Matrix& branch : rows) {
            if (branch.data != nullptr) std::fill_n(branch[row], branch.cols, 0.0F);
        }
        const uint32_t i = step.particle(first + row);
        Subject subject{step, i, step.predicted().position[i], step.predicted().velocity[i], step.frame(i)};
        if (model_.scales.density_ceiling > 0) subject.density.emplace(scene.dimension);
        const Vec3 velocity = subject.frame.to_local(subject.velocity);
        float* own = put(rows[own_branch][row], velocity / model_.scales.velocity);
        own = put(own, direction(velocity, units_.creep));
        own = put(own, subject.frame.to_local(step.acceleration(i)) / model_.scales.acceleration);
        own = put(own, subject.frame.to_local(step.change().velocity[i]) / model_.scales.velocity);
        own = std::copy_n(constants[i], constants.cols, own);

        if (rows[spatial_branch].data != nullptr && bin_spatial(subject, rows[spatial_branch][row])) {
            used[spatial_branch] = true;
        }
        if (rows[topology_branch].data != nullptr && bin_topology(subject, rows[topology_branch][row])) {
            used[topology_branch] = true;
        }
        if (rows[boundary_branch].data != nullptr) {
            WallSums sums;
            sums.attributes = {own + density_features + wall_features, model_.domain.boundary_attributes.size()};
            if (bin_boundary(subject, rows[boundary_branch][row], sums)) {
                used[boundary_branch] = true;
                describe_wall(sums, velocity, own + density_features);
            }
        }
        describe_density(subject, own);
    }
    return used;
}

bool corrects_nothing(const Model& model) {
    const auto zero = [&](size_t parameter) {
        return std::ranges::all_of(model.weights[parameter], [](float weight) { return weight == 0; });
    };
    const LinearLayer& last = model.table.head_out;
    return zero(last.weight) && (!last.bias || zero(*last.bias));
}

void apply_correction(const StepGeometry& step, size_t particle, const float* output, State& state) {
    const Scene& scene = step.geometry().scene();
    const Model& model = step.geometry().model();
    const Scales& scales = model.scales;
    const Basis frame = step.frame(particle);
    const auto vector_at = [&](size_t column) {
        Vec3 value = scales.residual * frame.to_world({output[column], output[column + 1], output[column + 2]});
        if (scene.dimension == 2) value.z = 0;
        return scene.is_prescribed(particle) ? Vec3{} : value;
    };
    const auto dt = static_cast<float>(scene.dt);
    const Vec3 dv = vector_at(0), velocity = step.predicted().velocity[particle] + dv;
    const Vec3 shift = scales.lag * dv + scales.drift * vector_at(3);
    const Vec3 travel = step.change().position[particle] + shift;  // the whole step's, over dt
    const float slow = hold_speed * scales.residual;
    const float pace = (squared_norm(velocity) + squared_norm(travel)) / (2 * slow * slow);
    const bool holds = model.spec.hold && !scene.is_prescribed(particle);
    float hold = holds ? std::clamp(output[6], -1.0F, 1.0F) / (1 + pace * pace) : 0;
    if (hold > firm_hold && (1 - hold) * (1 - hold) * pace < stopping_share * stopping_share) hold = 1;
    state.position[particle] = step.predicted().position[particle] + dt * (shift - hold * travel);
    state.velocity[particle] = (1 - hold) * velocity;
}

}  // namespace mote
