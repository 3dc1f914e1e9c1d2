#include "io/import/jumps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace mote {
namespace {

constexpr float shortest_jump = 1.5F;  // in spacings

/// The box's length along the axis that the jump follows, and 0 for the others; nothing for a slanted jump.
std::optional<Vec3> period_of(Vec3 jump) {
    Vec3 period;
    for (size_t axis = 0; axis < 3; ++axis) {
        period[axis] = std::abs(jump[axis]) > 0.95F * norm(jump) ? std::abs(jump[axis]) : 0;
    }
    return period == Vec3{} ? std::nullopt : std::optional(period);
}

}  // namespace

std::optional<Vec3> JumpDetector::jump_in(Vec3 move, Vec3 before, Vec3 after) const {
    const float least = shortest_jump * spacing_;
    if (squared_norm(move) < least * least) return std::nullopt;
    // A move beside a jump is far shorter, unless it jumps back.
    const auto is_short = [&](Vec3 other) { return 1.5F * norm(other) < norm(move); };
    const auto returns = [&](Vec3 other) { return 4 * norm(other + move) < norm(move); };
    if (!(is_short(before) && (is_short(after) || returns(after))) && !(returns(before) && is_short(after)))
        return std::nullopt;
    const Vec3 change = after - before;
    const float share = std::clamp(dot(move - before, change) / std::max(squared_norm(change), 1e-30F), 0.0F, 1.0F);
    const Vec3 offset = move - before - share * change;
    return norm(offset) > least ? std::optional(offset) : std::nullopt;
}

std::optional<JumpDetector::Jump> JumpDetector::jump_at_end(std::span<const Vec3> moves, std::span<const Vec3> beside,
                                                            size_t frame) const {
    const Vec3 size = bounds_of(last_).size();
    for (size_t row = 0; row < moves.size(); ++row) {
        const auto offset = jump_in(moves[row], beside[row], beside[row]);
        if (!offset) continue;
        const Vec3 along = normalized(*offset);
        const float width = std::abs(along.x) * size.x + std::abs(along.y) * size.y + std::abs(along.z) * size.z;
        if (norm(*offset) > 0.5F * width) return Jump{frame, row, *offset};
    }
    return std::nullopt;
}

void JumpDetector::add(std::span<const Vec3> position, std::span<const uint8_t> prescribed) {
    if (++frames_ == 1) {
        last_.assign(position.begin(), position.end());
        move_ = move_before_ = std::vector<Vec3>(position.size());
    }
    for (size_t row = 0; row < position.size(); ++row) {
        const Vec3 step = position[row] - std::exchange(last_[row], position[row]);
        const Vec3 after = prescribed.empty() || prescribed[row] == 0 ? step : Vec3{};
        if (const auto offset = frames_ > 3 ? jump_in(move_[row], move_before_[row], after) : std::nullopt) {
            if (!first_) first_ = {frames_ - 2, row, *offset};
            ++count_;
        }
        move_before_[row] = std::exchange(move_[row], after);
    }
    if (frames_ == 3) {
        first_ = jump_at_end(move_before_, move_, 1);
        count_ = first_ ? 1 : 0;
    }
}

std::optional<Finding> JumpDetector::finding() const {
    const auto jump = first_ || frames_ < 3 ? first_ : jump_at_end(move_, move_before_, frames_ - 1);
    if (!jump) return std::nullopt;
    const auto period = period_of(jump->offset);
    return Finding{
        "jump",
        fmt::format("expected a move like those around it, found a jump by ({:.3g}, {:.3g}, {:.3g}){}", jump->offset.x,
                    jump->offset.y, jump->offset.z, count_ > 1 ? fmt::format(", the first of {}", count_) : ""),
        fmt::format("if space is periodic, give its exact lengths with 'mote import --box X,Y,Z'{}; if particles are "
                    "put back at an inlet, keep the frames before that with --frames",
                    period ? fmt::format(", here about {:.2g},{:.2g},{:.2g}", period->x, period->y, period->z) : ""),
        "",
        jump->frame,
        static_cast<int64_t>(jump->row)};
}

}  // namespace mote
