#include "io/import/poses.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/formats/solver/delimited.hpp"
#include "io/formats/solver/heading.hpp"

namespace mote {
namespace {

constexpr std::array<const char*, 7> pose_columns{"x", "y", "z", "qw", "qx", "qy", "qz"};
constexpr const char* layout = "write the header x,y,z or x,y,z,qw,qx,qy,qz, and a row for each frame";

[[noreturn]] void fail(const fs::path& path, const std::string& problem, const char* hint = layout) {
    refuse_input(path, problem, hint);
}

/// The places of the first three columns, or of all seven.
std::vector<size_t> find_columns(const fs::path& path, const std::vector<std::string>& header) {
    const auto name_of = [](const std::string& cell) { return Heading(cell).key; };
    const bool turns =
        std::ranges::any_of(header, [&](const std::string& cell) { return name_of(cell).starts_with('q'); });
    std::vector<size_t> places;
    for (const char* name : std::span(pose_columns).first(turns ? 7 : 3)) {
        if (std::ranges::count(header, name, name_of) != 1)
            fail(path, fmt::format("expected one column '{}', found {}", name, fmt::join(header, ", ")));
        places.push_back(static_cast<size_t>(std::ranges::find(header, name, name_of) - header.begin()));
    }
    return places;
}

/// From a column of lengths to those of the run's files.
double scale_of(const fs::path& path, const Heading& heading, const Units& run) {
    if (heading.unit.empty()) return 1;
    const auto unit = parse_unit(heading.unit);
    if (unit && unit->powers == length_powers && run.system != "reduced") return unit->in(run.system) / run.length;
    fail(path,
         fmt::format("column {}: expected a length that converts to the run's, found '{}'", heading.name, heading.unit),
         "without a unit, the numbers are taken to be in that of the run's files");
}

}  // namespace

void Pose::place(Frame& tool) const {
    change_origin(tool.position, std::exchange(tool.origin, origin), {});
    for (Vec3& point : tool.position) point = axes.to_world(point);
    for (Vec3& normal : tool.normal) normal = axes.to_world(normal);
}

std::vector<Pose> read_poses(const fs::path& path, const Units& run) {
    const std::vector<std::vector<std::string>> rows = read_cells(path);
    if (rows.size() < 2) fail(path, "expected a header and rows, found fewer");
    const std::vector<size_t> places = find_columns(path, rows[0]);
    std::array<double, 3> scale{};
    for (size_t axis = 0; axis < 3; ++axis) scale[axis] = scale_of(path, Heading(rows[0][places[axis]]), run);
    std::vector<Pose> poses;
    for (size_t row = 1; row < rows.size(); ++row) {
        if (rows[row].size() > rows[0].size()) {
            fail(path, fmt::format("frame {}: expected {} cells, found {}", row - 1, rows[0].size(), rows[row].size()),
                 "with commas between cells, write decimals with a point");
        }
        std::array<double, 7> value{0, 0, 0, 1, 0, 0, 0};
        for (size_t k = 0; k < places.size(); ++k) {
            const std::string cell = places[k] < rows[row].size() ? rows[row][places[k]] : "";
            value[k] = cell_number(cell).value_or(NAN);
            if (!std::isfinite(static_cast<float>(value[k])))
                fail(path,
                     fmt::format("frame {}: expected a number as {}, found '{}'", row - 1, pose_columns[k], cell));
        }
        const auto cosine = static_cast<float>(value[3]);  // of half the angle
        const Vec3 axis{static_cast<float>(value[4]), static_cast<float>(value[5]), static_cast<float>(value[6])};
        if (const float length = std::hypot(cosine, norm(axis)); std::abs(length - 1) > 0.02F)
            fail(path, fmt::format("frame {}: expected a quaternion of length 1, found {:.4g}", row - 1, length));
        poses.push_back({{scale[0] * value[0], scale[1] * value[1], scale[2] * value[2]},
                         Basis{}.turned(normalized(axis), 2 * std::atan2(norm(axis), cosine))});
    }
    return poses;
}

}  // namespace mote
