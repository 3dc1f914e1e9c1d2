#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/formats/frames.hpp"
#include "io/formats/molecular/frame_times.hpp"
#include "io/formats/molecular/h5md_element.hpp"
#include "io/formats/molecular/indexed_run.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

void drop_empty_slots(Frame& frame, int64_t fill) {
    std::vector<uint32_t> rows;
    for (uint32_t row = 0; row < frame.size(); ++row) {
        if (frame.id[row] != fill) rows.push_back(row);
    }
    for (auto* vectors : {&frame.position, &frame.velocity}) *vectors = gather(*vectors, rows);
    for (Field& field : frame.fields) field.values = gather(field.values, rows, field.components);
    frame.id = gather(frame.id, rows);
    frame.type = gather(frame.type, rows);
    frame.mass = gather(frame.mass, rows);
}

/// One group of particles. Its frames are the samples of its positions; other elements are joined to them by step.
class Group {
public:
    Group(const Hdf5Reader& file, const std::string& path, const ReadOptions& options)
        : file_(file), options_(options), position_(file, path + "/position") {
        const Shape& shape = position_.shape;
        if (shape.size() != 2 || shape[0] == 0 || shape[0] > most_rows || shape[1] < 2 || shape[1] > 3)
            fail(position_, "positions [N,2] or [N,3]");
        read_clock();
        for (const std::string& name : file.members(path)) {
            if (name != "position" && name != "box") add_element(name, fmt::format("{}/{}", path, name));
        }
        if (file.has(path + "/box/edges")) read_box(path + "/box");
        if (elements_.contains("id")) fill_ = elements_.at("id").fill_value(file);
        read_units();
    }

    size_t frames() const { return std::max<size_t>(position_.steps.size(), 1); }

    RunFacts facts() const {
        RunFacts facts;
        facts.units = units_;
        facts.rows_keep_identity = !elements_.contains("id");
        if (dimension() == 2) facts.dimension = 2;
        return facts;
    }

    void read(size_t index, Frame& frame) const {
        frame.position = vectors(position_, index, 1);
        if (!times_.time.empty()) frame.time = times_.time[index];
        if (!times_.step.empty()) frame.step = times_.step[index];
        if (edges_) frame.box = box_at(*edges_, index);
        for (const auto& [name, element] : elements_) read_element(name, element, index, frame);
        if (fill_) drop_empty_slots(frame, *fill_);
    }

private:
    size_t rows() const { return position_.shape[0]; }
    size_t dimension() const { return position_.shape[1]; }

    [[noreturn]] void fail(const H5mdElement& element, const char* wanted) const {
        file_.fail(element.array, fmt::format("expected {} in each sample, found the shape {}", wanted, element.shape),
                   "write the file again, as the H5MD specification says");
    }

    void read_clock() {
        times_.time = position_.times(file_);
        if (!times_.time.empty()) position_.steps.resize(times_.time.size());
        if (const size_t samples = file_.shape(position_.array)[0]; !position_.steps.empty() && samples > frames()) {
            options_.warn(fmt::format("{}: cut short; kept {} whole frames and dropped {} without a step or time",
                                      file_.label(position_.path), frames(), samples - frames()));
        }
        times_.step = position_.steps;
        if (times_.time.empty()) return;
        // Times with a unit are trusted, even if they are 0, 1, 2.
        const bool stated = file_.has_attribute(position_.path + "/time", "unit");
        if (!stated || times_.time.front() == times_.time.back()) times_.drop_placeholders(options_);
        if (std::ranges::all_of(times_.time, [](double t) { return std::isfinite(t) && static_cast<float>(t) == t; }))
            times_.undo_rounding(options_);
    }

    void add_element(const std::string& name, const std::string& path) {
        if (file_.is_group(path) && !file_.has(path + "/value")) return;
        const bool vector = name == "velocity" || name == "image";
        const bool label = name == "id" || name == "species" || name == "mass";
        std::optional<H5mdElement> element;
        try {
            element.emplace(file_, path);
        } catch (const Error&) {
            if (vector || label) throw;
        }
        if (vector && element && element->shape != position_.shape) fail(*element, "a vector for each particle");
        if (label && element && element->shape != Shape{rows()}) fail(*element, "a number for each particle");
        if (!element || (element->shape != Shape{rows()} && element->shape != position_.shape))
            return options_.note(
                fmt::format("{} is left out, since it is no number or vector for each particle", name));
        if (name == "id" && !element->covers(position_.steps))
            file_.fail(path, "expected ids at each step of the positions, found fewer", "write them together");
        const bool one_velocity = name == "velocity" && element->steps.empty() && frames() > 1;
        if (!label && (one_velocity || !element->covers(position_.steps)))
            return options_.note(fmt::format("{} is left out, since only some frames of the positions have it", name));
        elements_.emplace(name, std::move(*element));
    }

    void read_box(const std::string& path) {
        edges_.emplace(file_, path + "/edges");
        if (edges_->shape != Shape{dimension()} && edges_->shape != Shape{dimension(), dimension()})
            fail(*edges_, "a vector or a matrix of edges");
        const std::vector<std::string> boundary = file_.texts(path, "boundary");
        for (size_t axis = 0; axis < std::min(boundary.size(), dimension()); ++axis)
            periodic_[axis] = boundary[axis] == "periodic";
    }

    std::optional<Unit> unit_of(const std::string& array, const std::array<int, 3>& powers) const {
        const auto text = file_.text(array, "unit");
        const auto unit = text ? parse_unit(*text) : std::nullopt;
        if (unit && unit->powers == powers) return unit;
        if (text) options_.warn(fmt::format("{}: the unit {:?} is unknown, and is ignored", file_.label(array), *text));
        return std::nullopt;
    }

    /// The run's units are those of its positions, times and masses. Velocities and edges are scaled to fit.
    void read_units() {
        const auto length = unit_of(position_.array, length_powers);
        if (!length) return;
        const std::string system = length->si < 1e-8 ? "md" : "si";
        const auto size = [&](const std::string& array, const std::array<int, 3>& powers, double otherwise) {
            const auto unit = unit_of(array, powers);
            if (!unit) options_.note(fmt::format("{} has no unit, and is taken to be in {} units", array, system));
            return unit ? unit->in(system) : otherwise;
        };
        Units units{system, length->in(system)};
        if (!times_.time.empty()) units.time = size(position_.path + "/time", time_powers, 1);
        if (elements_.contains("mass")) units.mass = size(elements_.at("mass").array, mass_powers, 1);
        const auto scale = [&](const H5mdElement& element, const std::array<int, 3>& powers, double wanted) {
            const auto unit = unit_of(element.array, powers);
            return unit ? static_cast<float>(unit->in(system) / wanted) : 1;
        };
        if (elements_.contains("velocity"))
            velocity_scale_ = scale(elements_.at("velocity"), velocity_powers, units.length / units.time);
        if (edges_) edge_scale_ = scale(*edges_, length_powers, units.length);
        units_ = units;
    }

    std::vector<float> floats(const H5mdElement& element, size_t index) const {
        return file_.floats(element.array, element.sample_for(position_.steps, index));
    }

    std::vector<Vec3> vectors(const H5mdElement& element, size_t index, float scale) const {
        return to_vectors(floats(element, index), dimension(), scale);
    }

    Box box_at(const H5mdElement& edges, size_t index) const {
        const std::vector<Vec3> found = vectors(edges, index, edge_scale_);
        Box box = Box::with_period(found[0]);
        if (found.size() > 1) std::ranges::copy(found, box.edges.begin());
        for (size_t axis = 0; axis < 3; ++axis) box.periodic[axis] = periodic_[axis] && box.edges[axis] != Vec3{};
        return box;
    }

    void read_element(const std::string& name, const H5mdElement& element, size_t index, Frame& frame) const {
        const auto integers = [&] { return file_.integers(element.array, element.sample_for(position_.steps, index)); };
        if (name == "velocity") {
            frame.velocity = vectors(element, index, velocity_scale_);
        } else if (name == "image") {
            unwrap(vectors(element, index, 1), frame);
        } else if (name == "id") {
            frame.id = integers();
        } else if (name == "species") {
            for (const int64_t species : integers()) frame.type.push_back(static_cast<int>(species));
        } else if (name == "mass") {
            frame.mass = floats(element, index);
        } else if (element.shape.size() == 1) {
            frame.fields.push_back({name, 1, floats(element, index)});
        } else {
            frame.fields.push_back(field_of(name == "force" ? force_field_name : name, vectors(element, index, 1)));
        }
    }

    static void unwrap(const std::vector<Vec3>& images, Frame& frame) {
        for (size_t axis = 0; axis < 3; ++axis) {
            for (size_t i = 0; i < images.size() && frame.box.periodic[axis]; ++i)
                frame.position[i] += images[i][axis] * frame.box.edges[axis];
        }
    }

    const Hdf5Reader& file_;
    const ReadOptions& options_;
    H5mdElement position_;
    std::map<std::string, H5mdElement> elements_;
    std::optional<H5mdElement> edges_;
    std::array<bool, 3> periodic_{};
    FrameTimes times_;
    std::optional<int64_t> fill_;
    std::optional<Units> units_;
    float velocity_scale_ = 1, edge_scale_ = 1;
};

/// Each group of particles is a run: groups may overlap, and be sampled at different steps.
class H5mdSource final : public CountedSource {
public:
    H5mdSource(const Probe& probe, const ReadOptions& options) : file_(probe.hdf5), options_(options) {
        for (const std::string& name : file_->members("particles")) {
            if (file_->is_group("particles/" + name) && file_->has("particles/" + name + "/position"))
                names_.push_back(name);
        }
        if (names_.empty())
            file_->fail("particles", "expected a group with positions, found none", "have the solver write them");
        if (names_.size() > 1) {
            options.warn(
                fmt::format("the groups of particles {} become separate trajectories, which do not see each other",
                            fmt::join(names_, ", ")));
        }
        if (file_->has("connectivity")) options.note("the file's connectivity is left out; --topology gives bonds");
        runs = names_.size();
    }

private:
    RunFacts open_run(size_t index) override {
        group_ = std::make_unique<Group>(*file_, "particles/" + names_[index], options_);
        frames = group_->frames();
        RunFacts facts = group_->facts();
        if (runs > 1) facts.name = names_[index];
        return facts;
    }

    void read_frame(size_t index, Frame& frame) override { group_->read(index, frame); }

    std::shared_ptr<const Hdf5Reader> file_;
    const ReadOptions& options_;
    std::vector<std::string> names_;
    std::unique_ptr<Group> group_;
};

}  // namespace

Format h5md_format() {
    return {"H5MD", [](const Probe& probe) { return probe.hdf5 && probe.hdf5->has("h5md"); }, open_as<H5mdSource>};
}

}  // namespace mote
