#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/formats/frames.hpp"
#include "io/formats/npz_arrays.hpp"
#include "io/formats/own_formats.hpp"
#include "io/formats/solver/columns.hpp"

namespace mote {
namespace {

/// The arrays of numbers at the top of a file that may be columns of one frame, without their values. None if the file
/// has an axis of time. A lone array without a name is the position.
std::vector<Column> frame_columns(const NpzFile& file) {
    std::vector<Column> columns;
    if (file.names().size() > most_columns) return {};
    for (const std::string& name : file.names()) {
        const bool nested = name.find('/') != std::string::npos;
        if (nested && (!name.ends_with("/position") || name == "boundary/position")) continue;
        if (nested) return {};
        const NpyStream array = file.stream(name);
        const std::vector<size_t>& shape = array.shape();
        const std::array as_vectors{Column{name, 3}};
        if (shape.size() > 2 && has_position(as_vectors)) return {};
        if (shape.empty() || shape.size() > 2 || shape.back() == 0 || !NumberType::parse(array.type())) continue;
        columns.push_back({name, shape.size() == 2 ? shape[1] : 1});
    }
    if (file.names() == std::vector<std::string>{"arr_0"} && !columns.empty()) columns[0].name = "position";
    return columns;
}

/// Each array `position` or `NAME/position` is a run, with the arrays beside it. A file of one frame has the same
/// arrays without the axis of time, or any other columns.
class PlainNpz final : public CountedSource {
public:
    PlainNpz(const Probe& probe, const ReadOptions& options)
        : file_(probe.npz), options_(options), columns_(frame_columns(*file_)) {
        if (has_position(columns_)) return;
        columns_.clear();
        prefixes_.clear();
        for (const std::string& array : file_->names()) {
            if (!("/" + array).ends_with("/position") || ("/" + array).ends_with("/boundary/position")) continue;
            prefixes_.push_back(array.substr(0, array.size() - 8));
        }
        if (prefixes_.empty()) {
            refuse_input(file_->path(), "expected an array 'position' or 'NAME/position', found none",
                         "rename the array of positions; " + suggest("position", file_->names()));
        }
        runs = prefixes_.size();
    }

    std::optional<RunFacts> next_run() override {
        if (auto facts = CountedSource::next_run()) return facts;
        for (const std::string& name : file_->names()) {
            if (!used_.contains(name))
                options_.note(fmt::format("the array '{}' is not used", name.substr(name.rfind('/') + 1)));
        }
        return std::nullopt;
    }

private:
    RunFacts open_run(size_t index) override {
        prefix_ = prefixes_[index];
        RunFacts facts;
        if (columns_.empty()) {
            open_series();
        } else {
            facts = read_lone_frame();
        }
        frames = shape_[0];
        facts.name = prefix_.substr(0, prefix_.size() - 1);
        facts.rows_keep_identity = columns_.empty();
        if (columns_.empty() || shape_[2] == 2) facts.dimension = static_cast<int>(shape_[2]);
        describe_particles(facts);
        describe_surroundings(facts);
        return facts;
    }

    void read_frame(size_t index, Frame& frame) override {
        if (index == 0) frame = std::move(first_);
        if (index > 0) set_positions(frame, next_points(*position_, shape_[1]));
        if (velocity_) frame.velocity = next_vectors(*velocity_, shape_[1]);
        if (index + 1 < frames && force_) frame.force = next_vectors(*force_, shape_[1]);
    }

    std::unique_ptr<NpyArray> open(const std::string& name) {
        return file_->has(name) ? std::make_unique<NpyArray>(file_->open(*used_.insert(name).first)) : nullptr;
    }

    /// The run's own array, or else one at the top of the file that all share.
    std::unique_ptr<NpyArray> find(const std::string& key) {
        return open(file_->has(prefix_ + key) ? prefix_ + key : key);
    }

    /// Likewise for a group of arrays; returns its prefix.
    std::optional<std::string> find_group(const std::string& group, const std::vector<std::string>& members) {
        for (const std::string& prefix : {prefix_ + group, group}) {
            const auto present = [&](const std::string& member) { return file_->has(prefix + member); };
            if (std::ranges::none_of(members, present)) continue;
            for (const std::string& member : members) used_.insert(prefix + member);
            return prefix;
        }
        return std::nullopt;
    }

    void open_series() {
        position_ = open(prefix_ + "position");
        shape_ = position_->shape;
        if (shape_.size() != 3 || shape_[0] == 0 || shape_[1] == 0 || shape_[1] > most_rows ||
            (shape_[2] != 2 && shape_[2] != 3)) {
            position_->fail(fmt::format("expected shape [frames, particles, 3 or 2], found {}", shape_),
                            "reorder the axes; one frame is [particles, 3 or 2]");
        }
        velocity_ = open(prefix_ + "velocity");
        if (velocity_) require_shape(*velocity_, shape_);
        force_ = open(prefix_ + "force");
        if (force_) require_shape(*force_, {shape_[0] - 1, shape_[1], shape_[2]});
        first_ = {};
        set_positions(first_, next_points(*position_, shape_[1]));
    }

    RunFacts read_lone_frame() {
        const auto stored = [&](const Column& column) { return file_->has(column.name) ? column.name : "arr_0"; };
        const Quantity position = find_layout(columns_, file_->path().string(), options_.quiet()).position;
        const size_t rows = file_->shape_of(stored(columns_[position.parts[0].column]))[0];
        if (rows > most_rows)
            file_->stream(stored(columns_[position.parts[0].column])).fail("has too many rows", "check its shape");
        shape_ = {1, rows, position.parts.size()};
        std::vector<Column> columns;
        for (const Column& column : columns_) {
            if (column.name == "gravity" || column.name == "prescribed" || file_->shape_of(stored(column))[0] != rows)
                continue;
            columns.push_back(Column::owning(column.name, column.components, open(stored(column))->read_all()));
        }
        Contents contents = interpret(columns, file_->path().string(), options_);
        first_ = std::move(contents.frame);
        for (const char* name : {"time", "t"}) {
            if (const auto time = lone_number(name)) first_.time = time;
        }
        return contents.facts;
    }

    std::optional<double> lone_number(const std::string& name) {
        if (!file_->has(name) || !NumberType::parse(file_->stream(name).type())) return std::nullopt;
        const std::vector<size_t> shape = file_->shape_of(name);
        if (!shape.empty() && shape != std::vector<size_t>{1}) return std::nullopt;
        return open(name)->read_all()[0];
    }

    void describe_particles(RunFacts& facts) {
        const size_t count = shape_[1];
        if (const auto mass = used_.contains("mass") && !columns_.empty() ? nullptr : find("mass"))
            first_.mass = read_scalars(*mass, count, false);
        if (const auto flags = find("prescribed")) {
            for (const float flag : read_scalars(*flags, count, false)) facts.prescribed.push_back(flag != 0 ? 1 : 0);
        }
        for (const std::string& group : {prefix_ + "attributes/", std::string("attributes/")}) {
            for (const std::string& array : file_->names()) {
                const std::string name = array.starts_with(group) ? array.substr(group.size()) : "";
                if (!is_plain_name(name) || find_attribute(facts.attributes, name) != nullptr) continue;
                facts.attributes.push_back({name, "", read_scalars(*open(array), count, false)});
            }
        }
        if (const auto prefix = find_group("topology/", {"rest", "edges", "faces", "tets"})) {
            first_.cells = read_topology(*file_, *prefix, static_cast<int>(shape_[2]), first_.position, first_.origin);
        }
    }

    void describe_surroundings(RunFacts& facts) {
        if (const auto step = options_.dt ? nullptr : find("frame_dt")) {
            const std::vector<double> values = step->read_all();
            if (values.size() != 1 || !(values[0] > 0) || !std::isfinite(values[0])) {
                step->fail(fmt::format("expected one time above 0, found {}",
                                       std::span(values).first(std::min<size_t>(values.size(), 4))),
                           "give it with --dt");
            }
            facts.dt = values[0];
        }
        if (const auto gravity = find("gravity")) {
            require_shape(*gravity, {shape_[2]});
            facts.gravity = read_vectors(*gravity, 1)[0];
        }
        if (const auto prefix = find_group("boundary/", {"position", "normal", "area"})) {
            facts.boundary = read_boundary(*file_, *prefix, static_cast<int>(shape_[2]), first_.origin);
        }
    }

    std::shared_ptr<const NpzFile> file_;
    const ReadOptions& options_;
    std::vector<Column> columns_;  ///< empty unless the file is one frame
    std::vector<std::string> prefixes_{""};
    std::set<std::string> used_;
    std::string prefix_;
    std::unique_ptr<NpyArray> position_, velocity_, force_;
    std::vector<size_t> shape_{1};
    Frame first_;
};

}  // namespace

Format npz_frame_format() {
    return {"npz frame", [](const Probe& probe) { return probe.npz && has_position(frame_columns(*probe.npz)); },
            open_as<PlainNpz>};
}

Format plain_npz_format() {
    return {"npz", [](const Probe& probe) { return probe.npz != nullptr; }, open_as<PlainNpz>};
}

}  // namespace mote
