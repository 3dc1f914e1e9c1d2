#pragma once

#include <span>

#include "io/import/options.hpp"

namespace mote {

class Hull;

inline constexpr size_t fewest_scan_points = 20;

/// A spacing that puts about 2,000 particles into the scan's box, and is no finer than the scan.
float usual_spacing(std::span<const Vec3> scan, const std::string& label);

/// The body that a scan shows, as particles.
class ScannedBody {
public:
    /// `room` gives the walls, gravity and the spacing. A solid gets tetrahedra, with its outer particles on the scan.
    ScannedBody(std::vector<Vec3> scan, const Scene& room, const ImportOptions& options, const std::string& label);

    const std::vector<Vec3>& particles() const { return topology_.rest; }

    /// Without edges unless it is a solid.
    const Topology& topology() const { return topology_; }

    std::vector<float> masses(float total) const;

    /// Drops the points that are on the walls, if the scan showed one or a margin was given.
    void clean(const Boundary& walls, std::span<std::vector<Vec3>> clouds) const;

private:
    float reach() const;  ///< of a search for walls
    void mesh(const Hull& hull, std::span<const Vec3> scan, float spacing);

    float pitch_;
    std::optional<float> margin_;
    Topology topology_;
};

}  // namespace mote
