#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/vec.hpp"
#include "kernels/lattice.hpp"

// From a list of neighbours to the columns of a PairBatch. Each function works on its first `count` pairs.
namespace mote {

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

/// Given a relative velocity in channels 1 to 3, sets the others: 1, the velocity's direction, which fades out below
/// the speed `creep`, and a window of half the radius.
void complete_particle_channels(PairBatch& pairs, float creep);

/// Given a normal in channels 1 to 3, sets the first to 1 and the last to four times the distance from the sample's
/// plane. `sharp` becomes the weight under the window (1 - d²)^12, and the channels under that are added to `sums`.
void complete_sample_channels(PairBatch& pairs, PairBatch::Column& sharp, std::array<float, lattice_channels>& sums);

}  // namespace mote
