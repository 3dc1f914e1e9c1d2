#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "io/formats/solver/column_vectors.hpp"

namespace mote {
namespace {

/// As `name_key` gives them, the surest first. "index" is no id, since it is usually the row number; and "u" is a
/// displacement as often as a velocity.
using Names = std::vector<std::string_view>;
const Names position_names{"points", "position",    "positions", "pos", "",    "coord", "coords",   "coordinate",
                           "point",  "coordinates", "location",  "x",   "xyz", "r",     "centroid", "center"},
    velocity_names{"velocity", "velocities", "vel", "v", "linvelvec", "linvel", "linearvelocity", "uvw"},
    normal_names{"normal", "normals", "n"},
    id_names{"id",     "idp",      "particleid", "ids",      "trackid", "atomid", "nodeid",
             "partid", "globalid", "globalids",  "particle", "gid",     "pid"},
    type_names{"type", "particletype", "types", "materialid", "matid", "speciestype"},
    mass_names{"mass", "masses", "m"}, time_names{"time", "timevalue", "t"},
    step_names{"step", "timestep", "iteration", "frame", "frameid", "framenumber", "frameindex"};

using Part = Quantity::Part;

std::optional<Unit> unit_of(const Heading& heading, const std::array<int, 3>& powers, const ReadOptions& options) {
    if (heading.unit.empty()) return std::nullopt;
    if (const auto unit = parse_unit(heading.unit); unit && unit->powers == powers) return unit;
    options.warn(
        fmt::format("the unit '{}' of '{}' is unknown or does not fit, so it is ignored", heading.unit, heading.name));
    return std::nullopt;
}

/// The file's units are those of its first position, time and mass. Other components are scaled to them.
void find_units(Layout& layout, std::span<const Heading> headings, const ReadOptions& options) {
    const auto first = [&](const Quantity& quantity) -> const Heading& { return headings[quantity.parts[0].column]; };
    std::vector<std::string> stated;
    for (const auto& [quantity, powers] :
         {std::pair{&layout.position, length_powers}, {&layout.time, time_powers}, {&layout.mass, mass_powers}}) {
        if (quantity->found() && unit_of(first(*quantity), powers, options)) stated.push_back(first(*quantity).unit);
    }
    layout.units = parse_units(fmt::format("{}", fmt::join(stated, ",")));

    const Units units = layout.units.value_or(Units{"si"});
    const auto scale = [&](Quantity& quantity, const std::array<int, 3>& powers, double own) {
        for (Quantity::Part& part : quantity.parts) {
            if (const auto unit = unit_of(headings[part.column], powers, options))
                part.scale = unit->in(units.system) / own;
        }
    };
    scale(layout.position, length_powers, units.length);
    scale(layout.velocity, velocity_powers, units.length / units.time);
    for (Quantity& field : layout.fields) {  // such as radii in mm beside positions in m
        if (const auto powers = powers_of_quantity(field.name))
            scale(field, *powers, conversion_factor(units, *powers));
    }
    if (layout.velocity.found() && layout.velocity.parts[0].scale != 1 && first(layout.position).unit.empty()) {
        options.warn("the velocity has a unit and the position has none, so the position is taken to be in metres");
    }
}

class LayoutFinder {
public:
    LayoutFinder(std::span<const Column> columns, const std::string& label, const ReadOptions& options)
        : columns_(columns),
          label_(label),
          options_(options),
          headings_(headings_of(columns)),
          vectors_(find_vectors(columns, headings_)),
          taken_(columns.size()) {}

    Layout find() {
        Layout layout;
        layout.solver = solver();
        const bool jax = layout.solver == Solver::jax_sph;
        for (const auto& [role, name] : options_.columns) reserve(name);
        layout.position = vector("position", "", position_names);
        if (!layout.position.found()) fail_for_position();
        layout.velocity = vector("velocity", "v", jax ? Names{"u"} : velocity_names);
        layout.normal = vector("normal", "n", jax ? Names{"nw"} : normal_names);
        layout.id = scalar("id", id_names);
        if (layout.solver == Solver::dualsphysics) layout.zone = scalar("zone", {"zone"});
        layout.type = scalar("type", jax ? Names{"tag"} : type_names);
        layout.mass = scalar("mass", mass_names);
        rename_clocks(layout.position.parts[0].column);
        layout.time = scalar("time", time_names);
        layout.step = scalar("step", step_names);
        layout.fields = fields();
        layout.duplicates = duplicates_;
        find_units(layout, headings_, options_);
        report(layout);
        return layout;
    }

private:
    bool is_scalar(size_t column) const { return columns_[column].components == 1; }

    std::optional<size_t> find_key(std::string_view key) const { return column_with_key(headings_, key); }

    Solver solver() const {
        if (find_key("idp")) return Solver::dualsphysics;
        const auto u = find_key("u");
        return u && !is_scalar(*u) && find_key("tag") ? Solver::jax_sph : Solver::other;
    }

    std::vector<std::string> all_names() const { return transformed(headings_, &Heading::name); }

    [[noreturn]] void fail_for_position() const {
        std::vector<std::string> names = all_names();
        if (names.size() > 20) names.resize(20);
        throw Error(Fault::usage,
                    fmt::format("{}: expected columns for the position, such as x, y and z, found {}", label_,
                                fmt::join(names, ", ")),
                    "name them: --column x=NAME --column y=NAME --column z=NAME");
    }

    [[noreturn]] void fail_for_choice(const std::string& role, const std::string& name, const char* kind) const {
        throw Error(Fault::usage, fmt::format("{}: --column {}={}: found no {} of that name", label_, role, name, kind),
                    suggest(name, all_names()));
    }

    std::optional<size_t> find_scalar(const std::string& name) const {
        for (size_t c = 0; c < columns_.size(); ++c) {
            if (is_scalar(c) && (columns_[c].name == name || headings_[c].name == name)) return c;
        }
        const auto similar = find_key(Heading(name).key);
        return similar && is_scalar(*similar) ? similar : std::nullopt;
    }

    /// A column that the user gave a role has no other.
    void reserve(const std::string& name) {
        if (const auto column = find_scalar(name)) taken_[*column] = true;
    }

    const std::string* choice(const std::string& role) const {
        const auto found = options_.columns.find(role);
        return found == options_.columns.end() ? nullptr : &found->second;
    }

    Part chosen_scalar(const std::string& role, const std::string& name) const {
        const auto column = find_scalar(name);
        if (!column) fail_for_choice(role, name, "column");
        return {*column};
    }

    void claim(size_t column) {
        for (size_t c = 0; c < columns_.size(); ++c) {
            if (columns_[c].name != columns_[column].name) continue;
            if (c != column) duplicates_.emplace_back(column, c);
            taken_[c] = true;
        }
    }

    Quantity scalar(const std::string& role, const Names& names) {
        if (const std::string* name = choice(role)) {
            return *name == "none" ? Quantity{} : Quantity{*name, {chosen_scalar(role, *name)}};
        }
        for (const std::string_view name : names) {
            const auto column = find_key(name);
            if (!column || taken_[*column] || !is_scalar(*column)) continue;
            claim(*column);
            return {headings_[*column].name, {Part{*column}}};
        }
        return {};
    }

    /// `prefix` and an axis is the role of one component.
    Quantity vector(const std::string& role, const std::string& prefix, const Names& names) {
        const std::string* name = choice(role);
        if (name != nullptr && *name == "none") return {};
        const std::string key = name != nullptr ? Heading(*name).key : "";
        for (const std::string_view wanted : name != nullptr ? Names{key} : names) {
            for (const ColumnVector& candidate : vectors_) {
                if (candidate.key != wanted) continue;
                if (Quantity found = complete(candidate, prefix); found.found()) return found;
            }
        }
        if (name != nullptr) fail_for_choice(role, *name, "vector");
        return complete({}, prefix);
    }

    Quantity complete(ColumnVector vector, const std::string& prefix) {
        for (size_t k = 0; k < 3; ++k) {
            const std::string role = prefix + "xyz"[k];
            const std::string* name = choice(role);
            std::optional<Part>& axis = vector.axes[k];
            if (axis && (name != nullptr || taken_[axis->column])) axis.reset();
            if (name != nullptr && *name != "none") axis = chosen_scalar(role, *name);
        }
        return vector.whole() ? claim(vector) : Quantity{};
    }

    Quantity claim(const ColumnVector& vector) {
        Quantity quantity{vector.name, {}};
        for (const std::optional<Part>& axis : vector.axes) {
            if (axis) quantity.parts.push_back(*axis);
        }
        for (const Part& part : quantity.parts) claim(part.column);
        return quantity;
    }

    /// A T after the position is a temperature, and a step with a unit of time is a time.
    void rename_clocks(size_t position_column) {
        for (size_t c = 0; c < headings_.size(); ++c) {
            Heading& heading = headings_[c];
            if (heading.key != "t" && heading.key != "timestep") continue;
            const auto unit = parse_unit(heading.unit);
            if (unit && unit->powers == time_powers) {
                heading.key = "t";
            } else if (heading.key == "t" && (!heading.unit.empty() || (heading.name == "T" && c > position_column))) {
                heading.key = "temperature";
            }
        }
    }

    std::vector<Quantity> fields() {
        std::vector<Quantity> fields;
        const auto is_taken = [&](const std::optional<Part>& axis) { return axis && taken_[axis->column]; };
        for (const ColumnVector& vector : vectors_) {
            if (!vector.whole() || vector.name.empty() || std::ranges::any_of(vector.axes, is_taken)) continue;
            Quantity& field = fields.emplace_back(Quantity{vector.name, {}});
            for (const std::optional<Part>& axis : vector.axes) {
                if (axis) taken_[field.parts.emplace_back(*axis).column] = true;
            }
        }
        for (size_t c = 0; c < columns_.size(); ++c) {
            if (taken_[c] || headings_[c].name.empty()) continue;
            if (is_scalar(c)) {
                fields.push_back({headings_[c].name, {Part{c}}});
            } else {
                options_.note(
                    fmt::format("'{}' is left out: it has {} components", columns_[c].name, columns_[c].components));
            }
        }
        std::set<std::string> names{"."};
        for (Quantity& field : fields) {
            std::ranges::replace_if(field.name, [](char letter) { return letter == '/' || letter == '\0'; }, '_');
            while (!names.insert(field.name).second) field.name += '_';
        }
        return fields;
    }

    std::string names_of(const Quantity& quantity) const {
        std::vector<std::string> names;
        for (const Part& part : quantity.parts) {
            if (part.component == 0) names.push_back(headings_[part.column].name);
        }
        return fmt::format("{}", fmt::join(names, " "));
    }

    void report(const Layout& layout) const {
        std::vector<std::string> read;
        for (const auto& [role, quantity] : {std::pair{"id", &layout.id},
                                             {"velocity", &layout.velocity},
                                             {"type", &layout.type},
                                             {"mass", &layout.mass}}) {
            if (quantity->found()) read.push_back(fmt::format("{} from '{}'", role, names_of(*quantity)));
        }
        if (!read.empty()) options_.note(fmt::format("took {}", fmt::join(read, ", ")));
        for (const Quantity& field : layout.fields) {
            if (layout.velocity.found() || field.parts.size() == 1 || name_key(field.name) != "u") continue;
            options_.note(
                fmt::format("'{0}' is kept as a field; if it is the velocity, pass --column velocity={0}", field.name));
        }
    }

    std::span<const Column> columns_;
    const std::string& label_;
    const ReadOptions& options_;
    std::vector<Heading> headings_;
    std::vector<ColumnVector> vectors_;
    std::vector<bool> taken_;
    std::vector<std::pair<size_t, size_t>> duplicates_;
};

}  // namespace

Layout find_layout(std::span<const Column> columns, const std::string& label, const ReadOptions& options) {
    if (columns.size() > most_columns) {
        refuse_input(label, fmt::format("expected at most {} columns, found {}", most_columns, columns.size()),
                     "write a row for each particle, and only the columns that you need");
    }
    return LayoutFinder(columns, label, options).find();
}

bool has_position(std::span<const Column> columns) {
    const auto is_position = [](const ColumnVector& vector) {
        return vector.whole() && std::ranges::count(position_names, vector.key) > 0;
    };
    return columns.size() <= most_columns &&
           std::ranges::any_of(find_vectors(columns, headings_of(columns)), is_position);
}

}  // namespace mote
