#include "io/formats/npz_arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/formats/frames.hpp"

namespace mote {
namespace {

std::vector<Vec3> require_finite(const NpyArray& array, std::vector<Vec3> vectors) {
    if (const auto bad = std::ranges::find_if_not(vectors, is_finite); bad != vectors.end()) {
        array.fail(fmt::format("row {}: expected finite numbers, found ({}, {}, {})", bad - vectors.begin(), bad->x,
                               bad->y, bad->z),
                   "correct the value");
    }
    return vectors;
}

std::vector<WorldPoint> read_points(NpyArray array, size_t count, int dimension) {
    require_shape(array, {count, static_cast<size_t>(dimension)});
    std::vector<WorldPoint> points = next_points(array, count);
    require_finite(array, to_local(points, {}));
    return points;
}

size_t rows_of(const NpyArray& array) { return array.shape.empty() ? 1 : array.shape[0]; }

template <size_t Corners>
std::vector<std::array<uint32_t, Corners>> read_cells(const NpzFile& file, const std::string& name, size_t points) {
    if (!file.has(name)) return {};
    NpyArray array = file.open(name);
    require_shape(array, {rows_of(array), Corners});
    return cells_from<Corners>(array.read_all(), points, fmt::format("{}: {}", file.path().string(), name));
}

}  // namespace

void require_shape(const NpyArray& array, const std::vector<size_t>& expected) {
    if (array.shape != expected) {
        array.fail(fmt::format("expected shape {}, found {}", expected, array.shape), "docs/data.md gives the shapes");
    }
}

std::vector<Vec3> read_vectors(NpyArray& array, size_t count) {
    return require_finite(array, next_vectors(array, count));
}

std::vector<float> read_scalars(NpyArray array, size_t count, bool positive) {
    if (!array.shape.empty() && array.shape != std::vector<size_t>{1}) require_shape(array, {count});
    const std::vector<double> values = array.read_all();
    std::vector<float> scalars(count);
    for (size_t i = 0; i < count; ++i) {
        scalars[i] = static_cast<float>(values[i % values.size()]);
        if (std::isfinite(scalars[i]) && (!positive || scalars[i] > 0)) continue;
        array.fail(
            fmt::format("row {}: expected a finite number{}, found {}", i, positive ? " above 0" : "", scalars[i]),
            "correct the value");
    }
    return scalars;
}

Boundary read_boundary(const NpzFile& file, const std::string& prefix, int dimension, const WorldPoint& origin) {
    const NpyArray position = file.open(prefix + "position"), normal = file.open(prefix + "normal");
    const size_t count = rows_of(position);
    Boundary boundary;
    boundary.position = to_local(read_points(position, count, dimension), origin);
    boundary.normal = to_local(read_points(normal, count, dimension), {});
    normalize_normals(boundary.normal, fmt::format("{}: {}normal", file.path().string(), prefix));
    if (file.has(prefix + "area")) boundary.area = read_scalars(file.open(prefix + "area"), count, true);
    return boundary;
}

Topology read_topology(const NpzFile& file, const std::string& prefix, int dimension,
                       const std::vector<Vec3>& first_frame, const WorldPoint& origin) {
    const size_t count = first_frame.size();
    Topology topology{file.has(prefix + "rest")
                          ? local_rest_shape(read_points(file.open(prefix + "rest"), count, dimension), origin)
                          : first_frame,
                      read_cells<2>(file, prefix + "edges", count), read_cells<3>(file, prefix + "faces", count),
                      read_cells<4>(file, prefix + "tets", count)};
    if (topology.edges.empty()) topology.edges = edges_of_cells(topology);
    if (topology.edges.empty()) {
        refuse_input(file.path(), fmt::format("expected an array {}edges, faces or tets, found none", prefix),
                     "docs/data.md gives the layout");
    }
    require_rest_lengths(topology, file.path().string());
    return topology;
}

}  // namespace mote
