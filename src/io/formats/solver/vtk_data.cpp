#include "io/formats/solver/vtk_data.hpp"

#include <fmt/format.h>
#include <vtkAlgorithm.h>
#include <vtkCellArray.h>
#include <vtkDoubleArray.h>
#include <vtkFloatArray.h>
#include <vtkLogger.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkStringOutputWindow.h>
#include <vtkUnstructuredGrid.h>

#include "core/interrupt.hpp"
#include "io/formats/frames.hpp"
#include "io/formats/solver/cells.hpp"
#include "io/formats/solver/heading.hpp"
#include "io/formats/solver/side_files.hpp"

namespace mote {
namespace {

/// Collects VTK's errors and warnings for as long as it lives.
class ErrorCapture {
public:
    ErrorCapture() {
        vtkLogger::SetStderrVerbosity(vtkLogger::VERBOSITY_OFF);
        vtkOutputWindow::SetInstance(window_);
    }
    ~ErrorCapture() { vtkOutputWindow::SetInstance(nullptr); }
    ErrorCapture(const ErrorCapture&) = delete;
    ErrorCapture& operator=(const ErrorCapture&) = delete;

    /// Without VTK's file, line and address. That a file's version is newer than VTK's is no fault.
    std::string first() const {
        const std::string all = window_->GetOutput();
        for (size_t at = 0; at < all.size(); at = all.find_first_not_of('\n', all.find("\n\n", at))) {
            const size_t line = all.find('\n', at) + 1, colon = all.find("): ", line);
            const size_t begin = colon < all.find('\n', line) ? colon + 3 : line;
            std::string text = all.substr(begin, std::min<size_t>(all.find('\n', begin) - begin, 200));
            if (!text.starts_with("File version: ") && !text.starts_with("Reading file version: ")) return text;
        }
        return {};
    }

private:
    vtkNew<vtkStringOutputWindow> window_;
};

template <class T>
Column view_of(std::string name, vtkAOSDataArrayTemplate<T>* array) {
    const std::span<const T> values(array->GetPointer(0), static_cast<size_t>(array->GetNumberOfValues()));
    return {std::move(name), static_cast<size_t>(array->GetNumberOfComponents()), values,
            std::make_shared<vtkSmartPointer<vtkDataArray>>(array)};
}

Column to_column(std::string name, vtkDataArray* array) {
    if (auto* floats = vtkAOSDataArrayTemplate<float>::FastDownCast(array)) return view_of(std::move(name), floats);
    if (auto* doubles = vtkAOSDataArrayTemplate<double>::FastDownCast(array)) return view_of(std::move(name), doubles);
    vtkNew<vtkDoubleArray> converted;
    converted->DeepCopy(array);
    return view_of<double>(std::move(name), converted);
}

/// `types` is null where all cells have one type.
void add_vtk_cells(vtkCellArray* cells, vtkDataArray* types, int type, CellBuilder& builder, const fs::path& path) {
    if (cells == nullptr || cells->GetNumberOfCells() == 0) return;
    if (types != nullptr && types->GetRange(0)[1] <= double{VTK_POLY_VERTEX}) return;
    if (!cells->IsValid() || (types != nullptr && types->GetNumberOfValues() != cells->GetNumberOfCells())) {
        refuse_vtk(path, "the offsets or types of its cells do not fit their corners");
    }
    vtkNew<vtkIdList> ids;
    std::vector<int64_t> corners;
    for (vtkIdType cell = 0; cell < cells->GetNumberOfCells(); ++cell) {
        cells->GetCellAtId(cell, ids);
        corners.assign(ids->begin(), ids->end());
        builder.add_vtk_cell(types != nullptr ? static_cast<int>(types->GetComponent(cell, 0)) : type, corners);
    }
}

void add_vtk_cells(vtkPointSet& data, Frame& frame, const fs::path& path, const ReadOptions& options) {
    CellBuilder builder(frame, path.string());
    if (auto* grid = vtkUnstructuredGrid::SafeDownCast(&data)) {
        add_vtk_cells(grid->GetCells(), grid->GetCellTypes(), VTK_EMPTY_CELL, builder, path);
    } else if (auto* surface = vtkPolyData::SafeDownCast(&data)) {
        add_vtk_cells(surface->GetLines(), nullptr, VTK_POLY_LINE, builder, path);
        add_vtk_cells(surface->GetPolys(), nullptr, VTK_POLYGON, builder, path);
        add_vtk_cells(surface->GetStrips(), nullptr, VTK_TRIANGLE_STRIP, builder, path);
    }
    builder.finish(options);
}

std::optional<double> time_in(vtkFieldData& data) {
    for (int k = 0; k < data.GetNumberOfArrays(); ++k) {
        vtkDataArray* array = data.GetArray(k);
        if (array == nullptr || array->GetName() == nullptr || array->GetNumberOfValues() != 1) continue;
        const std::string key = name_key(array->GetName());
        if (key == "time" || key == "timevalue") return array->GetComponent(0, 0);
    }
    return std::nullopt;
}

std::optional<Vec3> trixi_gravity(vtkFieldData& data) {
    vtkDataArray* array = data.GetArray("acceleration");
    if (data.GetAbstractArray("julia_version") == nullptr || array == nullptr) return std::nullopt;
    Vec3 gravity;
    for (vtkIdType k = 0; k < std::min<vtkIdType>(array->GetNumberOfTuples(), 3); ++k) {
        gravity[static_cast<size_t>(k)] = static_cast<float>(array->GetComponent(k, 0));
    }
    return gravity;
}

/// Takes a column of flags out of the list. Empty if there is none.
std::vector<uint8_t> take_flags(std::vector<Column>& columns, std::string_view name, size_t rows) {
    const auto found = std::ranges::find(columns, name, &Column::name);
    if (found == columns.end() || found->components != 1 || found->rows() != rows) return {};
    const auto is_odd = [](double value) -> uint8_t { return std::fmod(value, 2) == 1 ? 1 : 0; };
    auto flags = std::visit([&](auto values) { return transformed(values, is_odd); }, found->values);
    columns.erase(found);
    return flags;
}

Column without_rows(const Column& column, const std::vector<uint8_t>& dropped) {
    std::vector<double> kept;
    const auto copy = [&](auto values) {
        for (size_t k = 0; k < values.size(); ++k) {
            if (k / column.components >= dropped.size() || dropped[k / column.components] == 0)
                kept.push_back(values[k]);
        }
    };
    std::visit(copy, column.values);
    return Column::owning(column.name, column.components, std::move(kept));
}

}  // namespace

void refuse_vtk(const fs::path& path, const std::string& problem) {
    refuse_input(path, fmt::format("the VTK file is truncated or damaged: {}", problem),
                 "wait for the program that writes it to finish, or copy or write it again");
}

void refuse_vtk_grid(const fs::path& path, std::string_view kind) {
    refuse_input(path, fmt::format("expected VTK poly data or an unstructured grid, found {:?}", kind.substr(0, 60)),
                 "write the particles rather than a grid; in ParaView, 'Merge Blocks' turns blocks into one grid");
}

vtkPointSet& run_vtk_reader(vtkAlgorithm& reader, const fs::path& path) {
    const ErrorCapture errors;
    try {
        reader.Update();
    } catch (const std::exception&) {
        throw_if_interrupted();
        refuse_vtk(path, "a size in it is impossible");
    }
    throw_if_interrupted();
    if (const std::string fault = errors.first(); !fault.empty()) refuse_vtk(path, fault);
    auto* data = vtkPointSet::SafeDownCast(reader.GetOutputDataObject(0));
    if (data == nullptr) refuse_vtk(path, "it holds no points");
    return *data;
}

std::vector<Column> point_columns(vtkPointSet& data) {
    std::vector<Column> columns;
    for (int k = 0; k < data.GetPointData()->GetNumberOfArrays(); ++k) {
        vtkDataArray* array = data.GetPointData()->GetArray(k);
        if (array != nullptr && array->GetName() != nullptr) columns.push_back(to_column(array->GetName(), array));
    }
    return columns;
}

Contents interpret_vtk(std::vector<Column> columns, const fs::path& path, const ReadOptions& options) {
    std::vector<uint8_t> prescribed = take_flags(columns, "prescribed", columns[0].rows());  // as mote exports it
    Contents contents = interpret(columns, path.string(), options);
    contents.facts.prescribed = std::move(prescribed);
    if (std::ranges::count(columns, "tag", &Column::name) > 0 && !contents.facts.roles.empty()) {
        add_jax_sph_facts(path, contents, options);
    }
    return contents;
}

Contents vtk_contents(vtkPointSet& data, std::vector<Column> more, const fs::path& path, const ReadOptions& options) {
    std::vector<Column> columns = point_columns(data);
    for (Column& column : more) {
        if (std::ranges::count(columns, column.name, &Column::name) == 0) columns.push_back(std::move(column));
    }
    const std::string name = std::ranges::count(columns, "Points", &Column::name) > 0 ? "points" : "Points";
    columns.insert(columns.begin(),
                   data.GetPoints() != nullptr ? to_column(name, data.GetPoints()->GetData()) : Column{name, 3});

    const std::vector<uint8_t> ghosts = take_flags(columns, "vtkGhostType", columns[0].rows());
    Contents contents = interpret_vtk(columns, path, options);
    add_vtk_cells(data, contents.frame, path, options);
    if (std::ranges::count(ghosts, 1) > 0) {
        if (!has_cells(contents.frame.cells)) {
            for (Column& column : columns) column = without_rows(column, ghosts);
            contents = interpret_vtk(columns, path, options);
            options.note("ghost points are left out");
        } else {
            options.warn("the mesh has ghost points, so some vertices may be there twice");
        }
    }
    if (const auto time = time_in(*data.GetFieldData())) contents.frame.time = time;
    contents.facts.gravity = trixi_gravity(*data.GetFieldData());
    if (contents.facts.gravity) options.note("took gravity from the 'acceleration' of TrixiParticles");
    return contents;
}

}  // namespace mote
