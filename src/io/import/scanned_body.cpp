#include "io/import/scanned_body.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "geometry/cell_list.hpp"
#include "geometry/point_clouds/points.hpp"
#include "geometry/point_clouds/resampling.hpp"
#include "geometry/point_clouds/scan.hpp"
#include "physics/solvers/meshing.hpp"

namespace mote {
namespace {

constexpr size_t most_scan_points = 20'000;
constexpr double most_cells = 1e6;  // of a spacing, in the scan's box
constexpr float wall_reach = 6;     // pitches

double volume_of(const Bounds& box) { return static_cast<double>(box.size().x) * box.size().y * box.size().z; }

float checked_pitch(std::span<const Vec3> scan, const std::string& label) {
    const float pitch = scan_pitch(thinned(scan, most_scan_points));
    if (pitch > 0 && std::isfinite(pitch)) return pitch;
    refuse_input(label, "expected a scan of a body, found its points all in one place",
                 "check the columns with 'mote info'");
}

double share_near(std::span<const Vec3> scan, std::span<const Vec3> particles, float radius) {
    CellList cells;
    cells.build(particles, radius);
    std::vector<uint32_t> buffer;
    const auto near = std::ranges::count_if(scan, [&](Vec3 point) { return !cells.find(point, buffer).empty(); });
    return static_cast<double>(near) / static_cast<double>(scan.size());
}

/// By its place alone, a thin body cannot be told from a wall that was scanned roughly.
void tell_of_margin(std::vector<Vec3> body, const Walls& walls, float margin, const std::string& label,
                    const ReadOptions& notes) {
    notes.note("the scan shows a wall beside the body: points on the walls are left out");
    const size_t all = body.size();
    drop_wall_points(body, walls, 2 * margin);
    if (2 * body.size() > all) return;
    notes.warn(
        fmt::format("{}: points within {:.2g} of a wall were taken for the wall, and most of the body is within twice "
                    "that, so thin parts may be lost; take the wall's points out of the scan, as by their colour, and "
                    "give --wall-margin 0",
                    label, margin));
}

}  // namespace

float usual_spacing(std::span<const Vec3> scan, const std::string& label) {
    const float pitch = checked_pitch(scan, label);
    std::vector<Vec3> kept = thinned(scan, most_scan_points);
    drop_strays(kept, pitch);
    return std::max(static_cast<float>(std::cbrt(volume_of(bounds_of(kept)) / 2000)), pitch);
}

ScannedBody::ScannedBody(std::vector<Vec3> scan, const Scene& room, const ImportOptions& options,
                         const std::string& label)
    : pitch_(checked_pitch(scan, label)) {
    scan = thinned(scan, most_scan_points);
    margin_ = options.wall_margin;
    Walls walls;
    walls.build(room.boundary, reach(), 3);
    if (!margin_) margin_ = wall_margin(scan, pitch_, walls);
    clean(room.boundary, {&scan, 1});
    drop_strays(scan, pitch_);
    if (margin_ && !options.wall_margin) tell_of_margin(scan, walls, *margin_, label, options.read);
    if (const double cells = volume_of(bounds_of(scan)) / std::pow(room.spacing, 3);
        cells > most_cells && !scan.empty()) {
        refuse_input(label,
                     fmt::format("expected a scan whose box holds at most {:.0f} particles, found about {:.3g}",
                                 most_cells, cells),
                     "give a wider --spacing, or crop the scan to the body");
    }
    if (scan.size() >= fewest_scan_points) {
        const Hull hull(scan, pitch_, walls, std::max(margin_.value_or(0), 0.0F) + 2 * pitch_, room.gravity);
        options.observations == "solid" ? mesh(hull, scan, room.spacing)
                                        : void(topology_.rest = spread_particles(hull, room.spacing));
    }
    const char* hint = "give the table that it lies on with --plane, and a --spacing below the body's thickness";
    if (particles().empty()) {
        refuse_input(
            label,
            fmt::format("expected a scan that encloses a body, found no room for a particle at the spacing {:.3g}",
                        room.spacing),
            hint);
    }
    if (const double share = share_near(scan, particles(), 1.5F * room.spacing); share < 0.85) {
        options.read.warn(fmt::format("{}: {:.0f}% of the scan is not on the body that was filled; {}", label,
                                      100 * (1 - share), hint));
    }
}

float ScannedBody::reach() const { return wall_reach * pitch_ + std::max(margin_.value_or(0), 0.0F); }

void ScannedBody::mesh(const Hull& hull, std::span<const Vec3> scan, float spacing) {
    const std::vector<Vec3> outline = hull.outline(scan, spacing);
    if (outline.empty()) return;
    const auto [axes, extent] = smallest_box(outline);
    const Solid box{Solid::Kind::box, 3, axes.to_world(extent.center()), axes, extent.size() / 2};
    const auto nearest = [&](Vec3 offset) {
        const auto [distance, normal] = hull.nearest(box.center + offset, spacing);
        return Solid::Surface{distance, normal};
    };
    Scene body;
    body.spacing = spacing;
    body.topology = tetrahedralize(box, nearest, spacing);
    if (body.topology.empty()) return;
    fit_to_scan(body, outline);
    topology_ = std::move(body.topology);
}

std::vector<float> ScannedBody::masses(float total) const {
    std::vector<float> masses =
        topology_.empty() ? std::vector<float>(particles().size(), 1) : lumped_masses(topology_, 1);
    const double sum = std::accumulate(masses.begin(), masses.end(), 0.0);
    for (float& mass : masses) mass = static_cast<float>(mass / sum * total);
    return masses;
}

void ScannedBody::clean(const Boundary& walls, std::span<std::vector<Vec3>> clouds) const {
    if (!margin_) return;
    Walls searchable;
    searchable.build(walls, reach(), 3);
    for (std::vector<Vec3>& cloud : clouds) drop_wall_points(cloud, searchable, *margin_);
}

}  // namespace mote
