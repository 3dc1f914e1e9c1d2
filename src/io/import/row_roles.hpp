#pragma once

#include "io/import/rows.hpp"

namespace mote {

/// The role of each row, by its type and the file's flags. With `common`, rows with other ids are dropped.
std::vector<Role> roles_of(const Frame& first, const RunFacts& facts, const std::vector<int64_t>* common,
                           const ImportOptions& options);

/// Which rows of a run are its particles and which its walls, as the first frame has them.
class RowRoles {
public:
    /// `common` are the sorted ids to keep, or null for all.
    RowRoles(const Frame& first, const RunFacts& facts, const std::vector<int64_t>* common,
             const ImportOptions& options);

    /// Call it for each frame, the first too, before the others.
    std::optional<Finding> match(const Frame& frame);

    std::span<const uint32_t> particles() const { return particles_; }
    std::span<const uint32_t> walls() const { return walls_; }
    int64_t name(size_t particle) const { return rows_.name(particle_places_[particle]); }
    const Rows& rows() const { return rows_; }

    /// For each particle; empty if all are free.
    const std::vector<uint8_t>& prescribed() const { return prescribed_; }

    /// The particles that were there for each that is kept.
    double thinning() const { return thinning_; }

    /// The cells whose corners are all particles, by particle.
    Topology cells_of(const Frame& frame) const;

private:
    void assign(const Frame& first);
    void thin_out(const Frame& first);

    const ImportOptions& options_;
    std::vector<Role> roles_;  ///< by row of the first frame
    Rows rows_;
    std::vector<uint32_t> particle_places_, wall_places_, particles_, walls_;
    std::vector<uint8_t> prescribed_;
    double thinning_ = 1;
};

}  // namespace mote
