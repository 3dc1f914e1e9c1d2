#pragma once

#include <span>
#include <string>

#include "io/formats/source.hpp"

namespace mote {

/// Adds cells of any shape to a frame that has its positions, as edges, triangles and tetrahedra.
class CellBuilder {
public:
    /// `label` names the file in errors.
    CellBuilder(Frame& frame, std::string label) : frame_(frame), label_(std::move(label)) {}

    void add_line(std::span<const int64_t> corners);
    void add_polygon(std::span<const int64_t> corners);

    /// By VTK's code for the type. Vertices are passed over.
    void add_vtk_cell(int type, std::span<const int64_t> corners);

    void finish(const ReadOptions& options);

private:
    void check(std::span<const int64_t> corners) const;
    void add_triangle(int64_t a, int64_t b, int64_t c);
    bool add_concave(std::span<const int64_t> corners);

    Frame& frame_;
    std::string label_;
    bool left_out_ = false;
};

}  // namespace mote
