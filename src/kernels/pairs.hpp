#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/vec.hpp"
#include "kernels/lattice.hpp"

// From a list of neighbours to the columns of a PairBatch. Each function works on its first `count` pairs.
namespace mote {

// The first channel of each neighbour feature. Velocities are relative.
enum ParticleChannel : uint8_t {
    particle_one = 0,
    particle_velocity = 1,
    particle_direction = 4,
    particle_crowding = 7
};
enum SampleChannel : uint8_t { sample_one = 0, sample_normal = 1, sample_velocity = 4, sample_distance = 7 };
enum RestChannel : uint8_t { rest_one = 0, rest_stretch = 1, rest_velocity = 4, rest_extension = 7 };

inline constexpr float rest_neighbour_weight = 4, sample_distance_gain = 4;

/// The crowding window is (crowding_base (1 - crowding_narrowing d²))³.
inline constexpr float crowding_base = 2, crowding_narrowing = 4;

/// For the nearest wall, samples weigh (1 - d²) to this power, and nothing where 1 - d² is below the cutoff.
inline constexpr int wall_sharpness = 12;
inline constexpr float wall_cutoff = 0.01F;

/// Calls fill(part) for runs of neighbours that fit one batch.
template <class T, class Fill>
void in_batches(std::span<const T> neighbours, PairBatch& pairs, const Fill& fill) {
    for (size_t begin = 0; begin < neighbours.size(); begin += PairBatch::capacity) {
        pairs.count = std::min(PairBatch::capacity, neighbours.size() - begin);
        fill(neighbours.subspan(begin, pairs.count));
    }
}

/// Three columns of scale * frame.to_local(vectors[point] - origin). Without `vectors`, they count as zero.
void gather_local(std::span<const uint32_t> points, const Vec3* vectors, Vec3 origin, const Basis& frame, float scale,
                  PairBatch::Column* columns);

inline constexpr uint32_t no_point = UINT32_MAX;

/// Gives every point this weight, and `self` none.
void weigh_others(std::span<const uint32_t> points, uint32_t self, float weight, PairBatch& pairs);

/// Given the velocity, sets the other ParticleChannels. Its direction fades out below the speed `creep`.
void complete_particle_channels(PairBatch& pairs, float creep);

/// For a sample that is seen from behind.
inline void reverse_normal(PairBatch& pairs, size_t pair) {
    for (size_t axis = 0; axis < 3; ++axis) pairs.channel[sample_normal + axis][pair] *= -1;
}

/// Given the normal and the velocity, sets the other SampleChannels; the distance is from the sample's plane. `sharp`
/// becomes each sample's weight for the nearest wall, and the channels under that weight are added to `sums`.
void complete_sample_channels(PairBatch& pairs, PairBatch::Column& sharp, std::array<float, lattice_channels>& sums);

}  // namespace mote
