#include "io/formats/learning/array_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/formats/frames.hpp"
#include "io/formats/npz.hpp"

namespace mote {
namespace {

constexpr size_t most_values = 3 * most_rows, most_array_columns = 256;

size_t count_values(const Array& array, size_t first_axis) {
    double count = 1;
    for (size_t axis = first_axis; axis < array.shape.size(); ++axis) count *= static_cast<double>(array.shape[axis]);
    if (count <= most_values) return static_cast<size_t>(count);
    array.fail(fmt::format("shape {} has too many values to read", array.shape), "check its shape");
}

void require_field(const Array& field, const Array& position) {
    const std::vector<size_t>& shape = field.shape;
    const bool narrow = shape.size() == 2 || (shape.size() == 3 && shape[2] >= 1 && shape[2] <= 3);
    if (!narrow || shape[0] != position.shape[0] || shape[1] != position.shape[1]) {
        field.fail_shape(fmt::format("[{}, {}, 1 to 3]", position.shape[0], position.shape[1]));
    }
}

Field next_field(const std::string& name, const Array& array) {
    const size_t rows = array.shape[1], width = array.slice() / rows;
    const std::vector<double> values = array.read(rows * width);
    Field field{name, width == 1 ? size_t{1} : 3, {}};
    field.values.resize(rows * field.components);
    for (size_t k = 0; k < values.size(); ++k) {
        field.values[k / width * field.components + k % width] = static_cast<float>(values[k]);
    }
    return field;
}

}  // namespace

size_t Array::slice() const { return count_values(*this, 1); }
std::vector<double> Array::read_all() const { return read(count_values(*this, 0)); }

void Array::fail(const std::string& problem, const std::string& hint) const { refuse_input(place, problem, hint); }

void Array::fail_shape(const std::string& expected) const {
    fail(fmt::format("expected shape {}, found {}", expected, shape), "docs/formats/learning.md gives the layout");
}

Array npz_array(const NpzFile& file, const std::string& name) {
    NpyArray array = file.open(name);
    return {fmt::format("{}: {}", file.path().string(), name), array.shape,
            [array](size_t count) mutable { return array.read(count); }};
}

Array memory_array(std::string place, std::vector<size_t> shape, std::vector<double> values) {
    return {std::move(place), std::move(shape), [values = std::move(values), done = size_t{0}](size_t count) mutable {
                const auto part = std::span(values).subspan(std::exchange(done, done + count), count);
                return std::vector(part.begin(), part.end());
            }};
}

size_t require_frames(const Array& position) {
    const std::vector<size_t>& shape = position.shape;
    if (shape.size() != 3 || shape[0] == 0 || shape[1] == 0 || shape[1] > most_rows || shape[2] < 2 || shape[2] > 3) {
        position.fail_shape("[frames, particles, 2 or 3]");
    }
    return shape[1];
}

std::vector<int> type_codes(const Array& array, size_t rows) {
    const size_t count = count_values(array, 0);
    if (count != 1 && (count != rows || array.slice() != 1)) array.fail_shape(fmt::format("[{}] or one value", rows));
    std::vector<int> codes;
    for (const double value : array.read(count)) {
        if (!(std::abs(value) < 1e9) || value != std::floor(value)) {
            array.fail(fmt::format("row {}: expected a whole number, found {}", codes.size(), value),
                       "give each particle a type code");
        }
        codes.push_back(static_cast<int>(value));
    }
    return count == rows ? codes : std::vector(rows, codes[0]);
}

std::vector<Attribute> attributes_from(const Array& array, const std::string& name, size_t rows) {
    const size_t count = count_values(array, 0), width = array.slice();
    if (count != 1 && (array.shape.size() > 2 || array.shape[0] != rows || width > most_array_columns)) {
        array.fail_shape(fmt::format("[{0}], [{0}, up to {1}] or one value", rows, most_array_columns));
    }
    const std::vector<double> values = array.read(count);
    std::vector<Attribute> attributes(width);
    for (size_t k = 0; k < width; ++k) attributes[k].name = width == 1 ? name : fmt::format("{}_{}", name, k);
    for (size_t k = 0; k < count; ++k) attributes[k % width].values.push_back(static_cast<float>(values[k]));
    return attributes;
}

std::optional<RunFacts> ArraySource::next_run() {
    run_.reset();
    run_ = open_run();
    if (!run_) return std::nullopt;
    ++runs_;
    frame_ = 0;
    ArrayRun& run = *run_;
    require_frames(run.position);
    if (run.velocity && run.velocity->shape != run.position.shape) {
        run.velocity->fail_shape(fmt::format("{}", run.position.shape));
    }
    for (const auto& [name, field] : run.fields) require_field(field, run.position);
    if (run.position.shape[2] == 2) run.facts.dimension = 2;
    run.facts.rows_keep_identity = true;
    choose_origin(run);
    return run.facts;
}

void ArraySource::choose_origin(ArrayRun& run) {
    first_points_ = next_points(run.position, run.position.shape[1]);
    std::vector<WorldPoint> world = first_points_;
    for (WorldPoint& point : world) std::ranges::transform(point, run.offset, point.begin(), std::plus());
    const bool molecular = run.facts.units && run.facts.units->system == "md";
    if (!molecular) run.constant.origin = origin_near(world);
    std::ranges::transform(run.constant.origin, run.offset, file_origin_.begin(), std::minus());
    run.constant.cells.rest = local_rest_shape(run.rest, file_origin_);
    run.facts.boundary.position = to_local(run.boundary, file_origin_);
    if (const auto& corners = run.container)
        run.facts.container = Bounds{to_local((*corners)[0], file_origin_), to_local((*corners)[1], file_origin_)};
}

bool ArraySource::next_frame(Frame& frame) {
    if (!run_ || frame_ == run_->position.shape[0]) return false;
    const ArrayRun& run = *run_;
    frame = run.constant;
    frame.position = to_local(frame_ == 0 ? std::move(first_points_) : next_points(run.position, run.position.shape[1]),
                              file_origin_);
    if (run.velocity) frame.velocity = next_vectors(*run.velocity, frame.size());
    for (const auto& [name, field] : run.fields) frame.fields.push_back(next_field(name, field));
    run.finish(frame, frame_++);
    return true;
}

double ArraySource::runs_read() const {
    const double left = run_ ? 1 - static_cast<double>(frame_) / static_cast<double>(run_->position.shape[0]) : 0;
    return static_cast<double>(runs_) - left;
}

}  // namespace mote
