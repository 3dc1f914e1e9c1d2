#pragma once

#include <span>
#include <vector>

#include "io/formats/source.hpp"

// Making the columns of a frame, and joining frames.
namespace mote {

/// From [rows, width] in C order, with a width of 2 or 3.
template <class Number>
std::vector<Vec3> to_vectors(const std::vector<Number>& values, size_t width, float scale = 1) {
    std::vector<Vec3> vectors(values.size() / width);
    for (size_t row = 0; row < vectors.size(); ++row) {
        for (size_t axis = 0; axis < width; ++axis)
            vectors[row][axis] = scale * static_cast<float>(values[row * width + axis]);
    }
    return vectors;
}

/// The next `count` vectors of an NpyArray or an Array whose last axis has 2 or 3 entries.
std::vector<Vec3> next_vectors(auto&& array, size_t count) {
    const size_t width = array.shape.back();
    return to_vectors(array.read(count * width), width);
}

/// The same in 64 bits.
std::vector<WorldPoint> next_points(auto&& array, size_t count) {
    const size_t width = array.shape.back();
    const std::vector<double> values = array.read(count * width);
    std::vector<WorldPoint> points(count);
    for (size_t row = 0; row < count; ++row) {
        for (size_t axis = 0; axis < width; ++axis) points[row][axis] = values[row * width + axis];
    }
    return points;
}

/// Sets the frame's origin and positions.
void set_positions(Frame& frame, std::span<const WorldPoint> points);

/// A rest shape, measured from its frame's origin. One that lies far from there, as a flat pattern near zero may, is
/// moved there, since only its shape counts.
std::vector<Vec3> local_rest_shape(std::vector<WorldPoint> rest, const WorldPoint& origin);

/// A frame may have faces or tetrahedra without their edges, which is all that `Topology::empty` looks at.
inline bool has_cells(const Topology& cells) {
    return !cells.edges.empty() || !cells.faces.empty() || !cells.tets.empty();
}

/// Leaves each edge once, in order, with its lower end first.
void sort_edges(std::vector<Edge>& edges);

/// For parts of `before` and `added` rows. The column is emptied unless both have it.
template <class T>
void append_column(std::vector<T>& column, size_t before, const std::vector<T>& more, size_t added) {
    if ((column.empty() && before > 0) || (more.empty() && added > 0)) return column.clear();
    column.insert(column.end(), more.begin(), more.end());
}

/// Adds the rows and cells of another part of the same frame. A column stays only if both have it. The frame keeps its
/// origin, unless it has no point yet.
void append_rows(Frame& frame, const Frame& more);

}  // namespace mote
