#include "io/formats/solver/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "io/formats/frames.hpp"

namespace mote {
namespace {

class Gatherer {
public:
    Gatherer(std::span<const Column> columns, size_t rows, const std::string& label)
        : columns_(columns), rows_(rows), label_(label) {}

    std::vector<Vec3> vectors(const Quantity& quantity) const {
        std::vector<Vec3> values(quantity.found() ? rows_ : 0);
        if (!values.empty()) copy(quantity, &values[0].x, 3);
        return values;
    }

    std::vector<WorldPoint> points(const Quantity& quantity) const {
        std::vector<WorldPoint> values(rows_);
        if (!values.empty()) copy(quantity, values[0].data(), 3);
        return values;
    }

    template <class T>
    std::vector<T> numbers(const Quantity& quantity, size_t components = 1) const {
        std::vector<T> values(quantity.found() ? rows_ * components : 0);
        if (!values.empty()) copy(quantity, values.data(), components);
        return values;
    }

    template <class T>
    std::vector<T> integers(const Quantity& quantity, const char* role) const {
        constexpr double limit = std::min<double>(0x1p53, std::numeric_limits<T>::max());
        const std::vector<double> values = numbers<double>(quantity);
        std::vector<T> whole(values.size());
        for (size_t row = 0; row < values.size(); ++row) {
            if (std::abs(values[row]) < limit) whole[row] = static_cast<T>(values[row]);
            if (static_cast<double>(whole[row]) == values[row]) continue;
            refuse_input(label_,
                         fmt::format("'{}', row {}: expected a whole number below {:.0e} as the {}, found {}",
                                     quantity.name, row, limit, role, values[row]),
                         fmt::format("name another column with --column {0}=NAME, or pass --column {0}=none", role));
        }
        return whole;
    }

    Field field(const Quantity& quantity) const {
        const size_t components = quantity.parts.size() == 1 ? 1 : 3;
        return {quantity.name, components, numbers<float>(quantity, components)};
    }

    /// The value that all rows share. If they share none, the quantity is added to the fields.
    std::optional<double> shared(const Quantity& quantity, std::vector<Field>& fields) const {
        const std::vector<double> values = numbers<double>(quantity);
        if (values.empty()) return std::nullopt;
        if (std::ranges::count(values, values[0]) == std::ssize(values)) return values[0];
        fields.push_back(field(quantity));
        return std::nullopt;
    }

private:
    template <class T>
    void copy(const Quantity& quantity, T* to, size_t stride) const {
        const Column& first = columns_[quantity.parts[0].column];
        const auto in_place = [&](const Quantity::Part& part) {
            return part.column == quantity.parts[0].column && part.scale == 1;
        };
        if (first.components == stride && quantity.parts.size() == stride &&
            std::ranges::all_of(quantity.parts, in_place)) {
            std::visit([&](auto from) { std::ranges::copy(from, to); }, first.values);
            return;
        }
        for (const Quantity::Part& part : quantity.parts) {
            const size_t width = columns_[part.column].components;
            const auto copy_part = [&](auto from) {
                for (size_t row = 0; row < rows_; ++row) {
                    to[row * stride] = static_cast<T>(part.scale * from[row * width + part.component]);
                }
            };
            std::visit(copy_part, columns_[part.column].values);
            ++to;
        }
    }

    std::span<const Column> columns_;
    size_t rows_;
    const std::string& label_;
};

size_t count_rows(const Layout& layout, std::span<const Column> columns, const std::string& label) {
    const size_t rows = columns[layout.position.parts[0].column].rows();
    for (const Column& column : columns) {
        if (std::visit([](auto values) { return values.size(); }, column.values) == rows * column.components) continue;
        refuse_input(label, fmt::format("'{}': expected {} rows, found {}", column.name, rows, column.rows()),
                     "the file is damaged; write it again");
    }
    return rows;
}

void require_equal_duplicates(const Layout& layout, std::span<const Column> columns, const std::string& label) {
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    const auto equal = [&](auto a, auto b) { return std::ranges::equal(a, b, same); };
    for (const auto& [first, second] : layout.duplicates) {
        if (std::visit(equal, columns[first].values, columns[second].values)) continue;
        refuse_input(label,
                     fmt::format("expected one column named '{}', found several that differ", columns[first].name),
                     "rename or remove all but one; --column ROLE=none sets them aside");
    }
}

void require_whole_velocity(const Layout& layout, const Frame& frame, const std::string& label) {
    const auto differ = [](Vec3 a, Vec3 b) { return std::abs(a.z - b.z) > 0; };
    if (layout.velocity.parts.size() != 2 || std::ranges::adjacent_find(frame.position, differ) == frame.position.end())
        return;
    refuse_input(label, "expected a velocity with 3 components, as the positions have, found 2",
                 "name the third with --column vz=NAME, or pass --column velocity=none to derive velocities");
}

}  // namespace

Frame make_frame(const Layout& layout, std::span<const Column> columns, const std::string& label) {
    const Gatherer gather(columns, count_rows(layout, columns, label), label);
    require_equal_duplicates(layout, columns, label);
    Frame frame;
    set_positions(frame, gather.points(layout.position));
    frame.velocity = gather.vectors(layout.velocity);
    require_whole_velocity(layout, frame, label);
    frame.normal = gather.vectors(layout.normal);
    frame.id = gather.integers<int64_t>(layout.id, "id");
    frame.type = gather.integers<int>(layout.type, "type");
    frame.mass = gather.numbers<float>(layout.mass);
    for (const Quantity& field : layout.fields) frame.fields.push_back(gather.field(field));

    // With variable resolution, DualSPHysics counts the particles of each zone from 0.
    const std::vector<int> zones = gather.integers<int>(layout.zone, "zone");
    for (size_t row = 0; row < zones.size() && row < frame.id.size(); ++row) frame.id[row] ^= int64_t{zones[row]} << 32;

    frame.time = gather.shared(layout.time, frame.fields);
    const auto step = gather.shared(layout.step, frame.fields);
    if (step && std::abs(*step) < 0x1p53 && *step == std::floor(*step)) frame.step = static_cast<int64_t>(*step);
    return frame;
}

RunFacts make_facts(const Layout& layout, const Frame& first) {
    RunFacts facts;
    facts.units = layout.units;
    if (layout.solver == Solver::dualsphysics) {
        facts.roles = {{0, Role::boundary}, {1, Role::boundary}, {2, Role::free}, {3, Role::free}};
        if (!facts.units) facts.units = Units{"si"};
        if (first.size() > 0 && first.origin[1] == 0 &&
            std::ranges::all_of(first.position, [](Vec3 p) { return p.y == 0; }))
            facts.dimension = 2;
    } else if (layout.solver == Solver::jax_sph) {
        facts.roles = {
            {-1, Role::drop}, {0, Role::free}, {1, Role::boundary}, {2, Role::boundary}, {3, Role::boundary}};
        facts.rows_keep_identity = true;
    }
    return facts;
}

Contents interpret(std::span<const Column> columns, const std::string& label, const ReadOptions& options) {
    const Layout layout = find_layout(columns, label, options);
    Frame frame = make_frame(layout, columns, label);
    RunFacts facts = make_facts(layout, frame);
    return {std::move(frame), std::move(facts)};
}

}  // namespace mote
