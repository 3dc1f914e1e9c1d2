#pragma once

#include <filesystem>

#include "io/formats/solver/columns.hpp"

class vtkAlgorithm;  // NOLINT(readability-identifier-naming)
class vtkPointSet;   // NOLINT(readability-identifier-naming)

// What legacy and XML files share once VTK has parsed them.
namespace mote {

[[noreturn]] void refuse_vtk(const std::filesystem::path& path, const std::string& problem);
[[noreturn]] void refuse_vtk_grid(const std::filesystem::path& path, std::string_view kind);

/// Runs a reader and gives its output. What VTK complains of is an error, since readers report a fault and go on.
vtkPointSet& run_vtk_reader(vtkAlgorithm& reader, const std::filesystem::path& path);

/// The arrays of numbers at the points. They keep VTK's arrays alive.
std::vector<Column> point_columns(vtkPointSet& data);

/// `more` are columns from other files.
Contents vtk_contents(vtkPointSet& data, std::vector<Column> more, const std::filesystem::path& path,
                      const ReadOptions& options);

/// As `interpret`, for the columns of any kind of VTK file.
Contents interpret_vtk(std::vector<Column> columns, const std::filesystem::path& path, const ReadOptions& options);

}  // namespace mote
