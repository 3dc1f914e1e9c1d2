#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/vec.hpp"

namespace mote {

/// Notices rows that stop being the same particles, from their positions alone.
class ShuffleDetector {
public:
    explicit ShuffleDetector(float spacing) : spacing_(spacing) {}

    struct Shuffle {
        size_t row;
        std::optional<size_t> went_to;  ///< unknown where frames are too far apart to tell
        bool same_cloud;                ///< whether the points are where they were heading, but for their order
    };

    /// Takes each frame in turn, unwrapped.
    std::optional<Shuffle> add(std::span<const Vec3> position);

private:
    /// The rows that are not where their last move, and the drift of all, would have taken them.
    std::vector<uint32_t> find_jumpers(std::span<const Vec3> position, Vec3 drift) const;
    Vec3 median_drift(std::span<const Vec3> position) const;
    std::optional<Shuffle> find_swaps(std::span<const Vec3> position, std::span<const uint32_t> jumpers,
                                      Vec3 drift) const;
    std::optional<Shuffle> find_scramble(std::span<const Vec3> position, size_t jumper, Vec3 drift) const;

    float spacing_;
    std::vector<Vec3> last_, move_;
};

}  // namespace mote
