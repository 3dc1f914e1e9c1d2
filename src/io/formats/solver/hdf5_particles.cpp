#include <fmt/format.h>

#include "io/dataset/hdf5.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/solver/side_files.hpp"

// HDF5 files with their columns at the root: CB-Geo's, JAX-SPH's and plain point clouds.
namespace mote {
namespace {

/// The name and shape of each array of numbers at the root.
std::map<std::string, Shape> root_arrays(const Hdf5Reader& file) {
    std::map<std::string, Shape> arrays;
    const std::vector<std::string> names = file.members("/");
    if (names.size() > most_columns) return arrays;
    for (const std::string& name : names) {
        try {
            if (!file.is_group(name)) arrays[name] = file.shape(name);
        } catch (const Error&) {
            continue;  // text, a table or a dead link is no column
        }
    }
    return arrays;
}

/// The shape of the positions, or of their first component. Empty if there are none.
Shape position_shape(const std::map<std::string, Shape>& arrays, const ReadOptions& options) {
    for (const char* role : {"position", "x"}) {
        const auto chosen = options.columns.find(role);
        if (chosen != options.columns.end() && arrays.contains(chosen->second)) return arrays.at(chosen->second);
    }
    std::vector<Column> scalars;
    for (const auto& [name, shape] : arrays) {
        if (shape.size() == 1) scalars.push_back({name});
        if (shape.size() < 2 || shape.size() > 3 || shape.back() < 2) continue;
        if (has_position(std::array{Column{name, shape.back()}})) return shape;
    }
    if (!has_position(scalars)) return {};
    return arrays.at(scalars[find_layout(scalars, "", {}).position.parts[0].column].name);
}

/// Arrays of [N] or [N,C]; and where the positions are [T,N,D], also of [T,N] or [T,N,C].
class PointArrays final : public CountedSource {
public:
    PointArrays(const Probe& probe, const ReadOptions& options)
        : file_(probe.hdf5), options_(options), arrays_(root_arrays(*file_)) {
        const Shape shape = position_shape(arrays_, options);
        if (shape.empty() || shape.size() > 3)
            file_->fail("/", "expected an array of positions, found none", "name it with --column position=NAME");
        if (shape.size() == 3) time_axis_ = shape[0];
        rows_ = shape[time_axis_ ? 1 : 0];
        if (rows_ > most_rows || (time_axis_ && (rows_ == 0 || *time_axis_ == 0))) {
            file_->fail("/",
                        fmt::format("expected frames of 1 to {} particles, found {} of {}", most_rows,
                                    time_axis_.value_or(1), rows_),
                        "check the shape of the positions");
        }
    }

    Contents read(size_t index) const {
        std::vector<Column> columns;
        for (const auto& [name, shape] : arrays_) {
            if (auto column = read_column(name, shape, index)) {
                columns.push_back(std::move(*column));
            } else if (index == 0 && !is_time(name)) {
                options_.note(fmt::format("'{}' is left out: it has no row for each particle", name));
            }
        }
        Contents contents = interpret(columns, file_->path().string(), options_);
        if (is_time("time"))
            contents.frame.time = file_->doubles("time", time_axis_ ? std::optional(index) : std::nullopt).at(0);
        return contents;
    }

private:
    void read_frame(size_t index, Frame& frame) override { frame = index == 0 ? std::move(first_) : read(index).frame; }

    RunFacts open_run(size_t /*index*/) override {
        frames = time_axis_.value_or(1);
        Contents contents = read(0);
        first_ = std::move(contents.frame);
        return contents.facts;
    }

    bool is_time(const std::string& name) const {
        if (name != "time" || !arrays_.contains(name)) return false;
        return arrays_.at(name) == Shape{time_axis_.value_or(1)} || (!time_axis_ && arrays_.at(name).empty());
    }

    std::optional<Column> read_column(const std::string& name, const Shape& shape, size_t index) const {
        constexpr size_t most_components = 9;
        const bool timed = time_axis_ && shape.size() > 1 && shape[0] == *time_axis_ && shape[1] == rows_;
        const auto own = std::span(shape).subspan(timed ? 1 : 0);
        if (own.empty() || own.size() > 2 || own[0] != rows_ || is_time(name)) return std::nullopt;
        const size_t components = own.size() == 2 ? own[1] : 1;
        if (components == 0 || components > most_components) return std::nullopt;
        return Column::owning(name, components, file_->doubles(name, timed ? std::optional(index) : std::nullopt));
    }

    std::shared_ptr<const Hdf5Reader> file_;
    const ReadOptions& options_;
    std::map<std::string, Shape> arrays_;
    std::optional<size_t> time_axis_;
    size_t rows_ = 0;
    Frame first_;
};

bool is_cbgeo(const Probe& probe) {
    return probe.hdf5 && std::ranges::count(probe.hdf5->columns("table"), "coord_x") > 0;
}

std::unique_ptr<Source> open_cbgeo(const Probe& probe, const ReadOptions& options) {
    std::vector<Column> columns;
    for (const std::string& name : probe.hdf5->columns("table")) {
        columns.push_back(Column::owning(name, 1, probe.hdf5->column("table", name)));
    }
    Contents contents = interpret(columns, probe.path.string(), options);
    add_cbgeo_facts(probe.path, contents, options);
    return snapshot(std::move(contents));
}

bool is_jax_sph(const Probe& probe) { return probe.hdf5 && probe.hdf5->has("r") && probe.hdf5->has("tag"); }

std::unique_ptr<Source> open_jax_sph(const Probe& probe, const ReadOptions& options) {
    Contents contents = PointArrays(probe, options).read(0);
    add_jax_sph_facts(probe.path, contents, options);
    return snapshot(std::move(contents));
}

bool is_hdf5_points(const Probe& probe) { return probe.hdf5 && !position_shape(root_arrays(*probe.hdf5), {}).empty(); }

}  // namespace

Format cbgeo_format() { return {"CB-Geo HDF5", is_cbgeo, open_cbgeo}; }
Format jax_sph_format() { return {"JAX-SPH HDF5", is_jax_sph, open_jax_sph}; }
Format hdf5_points_format() { return {"HDF5 point cloud", is_hdf5_points, open_as<PointArrays>}; }

}  // namespace mote
