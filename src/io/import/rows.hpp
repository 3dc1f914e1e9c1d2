#pragma once

#include <span>

#include "io/import/options.hpp"

namespace mote {

/// Finds the particles of a run's first frame again in each later one: by id, or else by row.
class Rows {
public:
    /// Only the rows marked `wanted` count. With `lenient`, later frames may hold other particles too.
    Rows(const Frame& first, const std::vector<bool>& wanted, bool by_id, bool lenient);

    /// Call it for the first frame too. A fault has no place yet in its message.
    std::optional<Finding> match(const Frame& frame);

    /// The row of each particle in the frame last matched, in the order of their ids.
    const std::vector<uint32_t>& rows() const { return rows_; }

    /// What a message calls a particle: its id, or else its row.
    int64_t name(size_t particle) const { return ids_.empty() ? rows_[particle] : ids_[particle]; }

    /// Whether it is only their order that tells the particles apart, as where ids just count the rows.
    bool by_order() const { return ids_.empty() || in_order_; }
    bool has_ids() const { return !ids_.empty(); }

private:
    std::optional<size_t> place_of(int64_t id) const;
    std::optional<Finding> match_ids(const Frame& frame);

    std::vector<int64_t> ids_, last_ids_;
    std::vector<uint32_t> places_;  ///< by id from the lowest, where ids are dense
    std::vector<uint32_t> rows_;
    size_t count_;
    bool lenient_, in_order_ = true;
};

}  // namespace mote
