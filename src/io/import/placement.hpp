#pragma once

#include <span>

#include "io/import/rows.hpp"

namespace mote {

inline bool in_xy_plane(std::span<const Vec3> vectors) {
    return std::ranges::all_of(vectors, [](Vec3 a) { return a.z == 0; });
}

/// Brings a file's vectors into the dataset's units, to the run's origin and, for 2D data, into the x-y plane.
struct Placement {
    Units units;
    std::optional<size_t> flat_axis{};  ///< for data that is said to be 2D
    WorldPoint origin{};                ///< the run's, in the file's units and axes
    std::optional<Vec3> period{};       ///< in place of the file's box; along its axes, in the dataset's units

    /// For a run that starts with this frame.
    static Placement of(const Frame& first, Units units) {
        const WorldPoint origin = scene_origin(to_world(first.position, first.origin));
        return {std::move(units), {}, origin};
    }

    /// The origin as the dataset has it.
    WorldPoint placed_origin() const {
        if (!flat_axis) return scaled(units.length, origin);
        return scaled(units.length, {origin[flat_axis == 0 ? 1 : 0], origin[flat_axis == 2 ? 1 : 2], 0});
    }

    /// With another axis than z flat, the two others become x and y.
    Vec3 turned(Vec3 a) const {
        if (!flat_axis) return a;
        return {flat_axis == 0 ? a.y : a.x, flat_axis == 2 ? a.y : a.z, 0};
    }

    void convert(std::vector<Vec3>& vectors, double factor) const {
        if (factor == 1 && !flat_axis) return;
        const auto times = [&](float value) { return static_cast<float>(factor * value); };
        for (Vec3& a : vectors) a = turned({times(a.x), times(a.y), times(a.z)});
    }

    Vec3 length(Vec3 a) const { return static_cast<float>(units.length) * turned(a); }

    /// Of points that are measured from `from`.
    void place(std::vector<Vec3>& points, const WorldPoint& from) const {
        change_origin(points, from, origin);
        convert(points, units.length);
    }

    Box box(const Box& stored) const {
        if (period) return Box::with_period(turned(*period));
        Box placed;
        for (size_t from = 0, to = 0; from < 3; ++from) {
            if (from == flat_axis) continue;
            placed.edges[to] = length(stored.edges[from]);
            placed.periodic[to++] = stored.periodic[from];
        }
        return placed;
    }

    /// The vectors of some rows, and the box. `mass` converts the mass in a force.
    Frame pick(const Frame& stored, std::span<const uint32_t> rows, double mass = 1) const {
        Frame frame;
        frame.position = gather(stored.position, rows);
        place(frame.position, stored.origin);
        const double speed = units.length / units.time;
        for (const auto& [column, factor] :
             {std::pair(&Frame::velocity, speed), {&Frame::normal, 1.0}, {&Frame::force, mass * speed / units.time}}) {
            frame.*column = gather(stored.*column, rows);
            convert(frame.*column, factor);
        }
        frame.box = box(stored.box);
        return frame;
    }
};

}  // namespace mote
