#include <fmt/format.h>
#include <vtkCellType.h>

#include <numeric>

#include "io/dataset/hdf5.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/solver/cells.hpp"
#include "io/formats/solver/collection.hpp"
#include "io/formats/solver/vtk_data.hpp"

// VTKHDF is read with HDF5 itself, since VTK's reader locks the file and does not check its offsets. The parts of all
// steps follow one another in each array, and the group Steps says where those of each step begin.
namespace mote {
namespace {

constexpr size_t most_steps = 10'000'000, most_vtkhdf_values = 10 * most_rows;

/// For ranges of rows. HDF5 shares a file that is open already.
HighFive::File open(const fs::path& path) {
    return HighFive::File(path.string(), HighFive::File::ReadOnly, unlocked());
}

class VtkHdf final : public CountedSource {
public:
    VtkHdf(const Probe& probe, const ReadOptions& options) : file_(probe.hdf5), options_(options) {
        const std::string type =
            file_->text("VTKHDF", "Type").value_or(file_->has("VTKHDF/Types") ? "UnstructuredGrid" : "");
        if (type != "PolyData" && type != "UnstructuredGrid") refuse_vtk_grid(probe.path, type);
        groups_ = {{"", 0, VTK_EMPTY_CELL}};
        if (type == "PolyData")
            groups_ = {{"Lines/", 1, VTK_POLY_LINE}, {"Polygons/", 2, VTK_POLYGON}, {"Strips/", 3, VTK_TRIANGLE_STRIP}};
        if (has("Steps") && has("Steps/Values"))
            times_ = rows<double>("Steps/Values", 0, length("Steps/Values", most_steps));
        timed_ = !times_.empty() && are_times(times_, options);
        frames = std::max<size_t>(times_.size(), 1);
        first_ = read(0);
        run_facts = std::move(first_.facts);
    }

private:
    /// Of cells. Poly data has four, and a column for each in the offsets of the steps.
    struct Group {
        std::string prefix;
        size_t column;
        int type;
    };

    /// The parts of one step.
    struct Parts {
        size_t step, first;
        std::vector<size_t> points;
    };

    void read_frame(size_t index, Frame& frame) override {
        frame = index == 0 ? std::move(first_.frame) : read(index).frame;
    }

    bool has(const std::string& name) const { return file_->has("VTKHDF/" + name); }

    [[noreturn]] void fail(const std::string& name, const std::string& problem) const {
        file_->fail("VTKHDF/" + name, problem, "the file is damaged; write it again");
    }

    size_t length(const std::string& name, size_t most) const {
        const Shape shape = file_->shape("VTKHDF/" + name);
        if (shape.empty() || shape[0] > most) fail(name, fmt::format("expected a list of at most {} rows", most));
        return shape[0];
    }

    template <class T>
    std::vector<T> rows(const std::string& name, size_t first, size_t count) const {
        const Shape shape = file_->shape("VTKHDF/" + name);
        if (shape.empty() || shape.size() > 2 || count > shape[0] || first > shape[0] - count) {
            fail(name, fmt::format("expected {} rows from row {} on, found fewer", count, first));
        }
        const size_t width = shape.size() == 2 ? shape[1] : 1;
        if (width > most_columns || count > most_vtkhdf_values / std::max<size_t>(width, 1))
            fail(name, "has too many values");
        std::vector<T> values(count * width);
        Shape offset{first, 0}, extent{count, width};
        offset.resize(shape.size());
        extent.resize(shape.size());
        const auto lock = lock_hdf5();
        try {
            if (!values.empty())
                open(file_->path()).getDataSet("VTKHDF/" + name).select(offset, extent).read_raw(values.data());
        } catch (const HighFive::Exception& error) {
            fail(name, fmt::format("cannot be read: {}", error.what()));
        }
        return values;
    }

    std::vector<size_t> sizes(const std::string& name, size_t first, size_t count, size_t most) const {
        std::vector<size_t> values;
        for (const int64_t value : rows<int64_t>(name, first, count)) {
            if (value < 0 || std::cmp_greater(value, most))
                fail(name, fmt::format("expected 0 to {}, found {}", most, value));
            values.push_back(static_cast<size_t>(value));
        }
        if (values.size() < count) fail(name, "expected a value in each row, found none");
        return values;
    }

    size_t of_step(const std::string& name, size_t step, size_t absent, size_t column = 0) const {
        if (times_.empty() || !has("Steps/" + name)) return absent;
        const std::vector<size_t> row = sizes("Steps/" + name, step, 1, size_t{1} << 60U);
        if (column >= row.size()) fail("Steps/" + name, "expected a column for each kind of cell");
        return row[column];
    }

    Column column(const std::string& array, std::string name, size_t first, size_t count) const {
        const Shape shape = file_->shape("VTKHDF/" + array);
        const size_t components = shape.size() == 2 ? shape[1] : 1;
        if (shape.size() > 2 || components == 0 || components > most_columns)
            fail(array, "expected a row for each point");
        return Column::owning(std::move(name), components, rows<double>(array, first, count));
    }

    void add_cells(const Group& group, const Parts& parts, CellBuilder& builder) const {
        if (!has(group.prefix + "NumberOfCells")) return;
        const size_t count = parts.points.size();
        const auto cells = sizes(group.prefix + "NumberOfCells", parts.first, count, most_vtkhdf_values);
        const auto corners = sizes(group.prefix + "NumberOfConnectivityIds", parts.first, count, most_vtkhdf_values);
        size_t cell = of_step("CellOffsets", parts.step, 0, group.column), point = 0;
        size_t corner = of_step("ConnectivityIdOffsets", parts.step, 0, group.column);
        for (size_t k = 0; k < count; cell += cells[k], corner += corners[k], point += parts.points[k], ++k) {
            if (cells[k] == 0) continue;
            const auto offsets = sizes(group.prefix + "Offsets", cell + parts.first + k, cells[k] + 1, corners[k]);
            const auto types = group.prefix.empty() ? sizes("Types", cell, cells[k], 255) : std::vector<size_t>();
            const auto own = sizes(group.prefix + "Connectivity", corner, corners[k], parts.points[k] - 1);
            const auto ids = transformed(own, [&](size_t id) { return static_cast<int64_t>(id + point); });
            if (!std::ranges::is_sorted(offsets)) fail(group.prefix + "Offsets", "expected rising numbers");
            for (size_t c = 0; c < cells[k]; ++c) {
                builder.add_vtk_cell(types.empty() ? group.type : static_cast<int>(types[c]),
                                     std::span(ids).subspan(offsets[c], offsets[c + 1] - offsets[c]));
            }
        }
    }

    Parts parts_of(size_t step) const {
        const size_t first = of_step("PartOffsets", step, step);
        const size_t count =
            of_step("NumberOfParts", step, std::max<size_t>(length("NumberOfPoints", most_rows) / frames, 1));
        std::vector<size_t> points = sizes("NumberOfPoints", first, count, most_rows);
        points.resize(count);
        return {step, first, std::move(points)};
    }

    Contents read(size_t step) const {
        const Parts parts = parts_of(step);
        const size_t count = std::reduce(parts.points.begin(), parts.points.end()),
                     first = of_step("PointOffsets", step, 0);
        if (count > most_rows) fail("NumberOfPoints", fmt::format("expected at most {}, found {}", most_rows, count));
        std::vector<Column> columns{column("Points", "Points", first, count)};
        for (const std::string& name : file_->members("VTKHDF/PointData")) {
            columns.push_back(
                column("PointData/" + name, name, of_step("PointDataOffsets/" + name, step, first), count));
        }
        Contents contents = interpret_vtk(std::move(columns), file_->path(), options_);
        CellBuilder builder(contents.frame, file_->path().string());
        for (const Group& group : groups_) add_cells(group, parts, builder);
        builder.finish(options_);
        if (timed_) contents.frame.time = times_[step];
        if (!timed_ && !times_.empty()) contents.frame.step = static_cast<int64_t>(times_[step]);
        return contents;
    }

    std::shared_ptr<const Hdf5Reader> file_;
    const ReadOptions& options_;
    std::vector<Group> groups_;
    std::vector<double> times_;
    Contents first_;
    bool timed_ = false;
};

bool is_vtkhdf(const Probe& probe) { return probe.hdf5 && probe.hdf5->is_group("VTKHDF"); }

}  // namespace

Format vtkhdf_format() { return {"VTKHDF", is_vtkhdf, open_as<VtkHdf>}; }

}  // namespace mote
