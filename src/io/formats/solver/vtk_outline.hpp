#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

// VTK's readers trust the sizes in a file, and crash or read on if those lie. These walk over its headers first.
namespace mote {

inline constexpr std::string_view legacy_vtk_signature = "# vtk DataFile Version";

enum class VtkKind : uint8_t { poly_data, unstructured_grid };

struct LegacyOutline {
    VtkKind kind = VtkKind::poly_data;

    /// Cells of one vertex each, with their headers, if the file is whole without them. They say nothing, and take VTK
    /// longer than the points do.
    std::string_view vertex_cells;

    /// The word "float", if that is the type of points that are text. VTK would drop digits that far points need.
    std::string_view narrow_point_type;
};

struct XmlOutline {
    VtkKind kind = VtkKind::poly_data;

    /// Likewise, the word "Float32" of each piece.
    std::vector<std::string_view> narrow_point_types;
};

LegacyOutline check_legacy_vtk(std::string_view bytes, const std::filesystem::path& path);
XmlOutline check_xml_vtk(std::string_view bytes, const std::filesystem::path& path);

/// The `type` of the VTKFile element, if the text starts like XML and has one.
std::string_view xml_vtk_type(std::string_view text);

}  // namespace mote
