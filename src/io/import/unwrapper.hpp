#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/box.hpp"

namespace mote {

/// For searches, which see across the sides of a rectangular box only.
inline Vec3 searchable_period(const Box& box) { return box.skewed() ? Vec3{} : box.period(); }

/// Takes the jumps across a periodic box out of paths, by the minimum image in each frame's own box.
class Unwrapper {
public:
    /// Takes each frame in turn. Returns a row that moved about half the box, so that nothing tells whether it crossed
    /// a side. Such a move is left as it is.
    std::optional<size_t> unwrap(std::vector<Vec3>& position, const Box& box) {
        if (!box.repeats()) return std::nullopt;
        if (last_.empty()) last_ = position;
        shift_.resize(position.size());
        const Basis to_fractions{
            {box.to_fractions({1, 0, 0}), box.to_fractions({0, 1, 0}), box.to_fractions({0, 0, 1})}};
        std::optional<size_t> doubtful;
        for (size_t row = 0; row < position.size(); ++row) {
            const Vec3 move = to_fractions.to_world(position[row] - std::exchange(last_[row], position[row]));
            for (size_t axis = 0; axis < 3; ++axis) {
                if (std::abs(move[axis]) < 0.4F) continue;
                const float crossings = std::round(move[axis]);
                if (std::abs(move[axis] - crossings) >= 0.4F) {
                    doubtful = row;
                } else {
                    shift_[row] -= crossings * box.edges[axis];
                    jumped_ = true;
                }
            }
            position[row] += shift_[row];
        }
        return doubtful;
    }

    bool jumped() const { return jumped_; }

private:
    std::vector<Vec3> last_, shift_;
    bool jumped_ = false;
};

}  // namespace mote
