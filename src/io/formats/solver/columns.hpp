#pragma once

#include <span>
#include <variant>

#include "io/formats/source.hpp"

// From a file's named columns to a frame. Every reader of solver output goes through here.
namespace mote {

inline constexpr size_t most_columns = 1000;

/// An array of a file: [rows] or [rows, components].
struct Column {
    std::string name;
    size_t components = 1;
    std::variant<std::span<const float>, std::span<const double>> values{};
    std::shared_ptr<const void> owner{};  ///< null if the values belong to someone else

    template <class T>
    static Column owning(std::string name, size_t components, std::vector<T> values) {
        const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
        return {std::move(name), components, std::span<const T>(*kept), kept};
    }

    size_t rows() const {
        return std::visit([](auto span) { return span.size(); }, values) / components;
    }
};

/// A scalar or vector, and where each of its components is.
struct Quantity {
    struct Part {
        size_t column = 0, component = 0;
        double scale = 1;  ///< to `Layout::units`
    };

    std::string name;
    std::vector<Part> parts;

    bool found() const { return !parts.empty(); }
};

/// Solvers that are known by the names of their columns.
enum class Solver : uint8_t { other, dualsphysics, jax_sph };

/// What the columns mean.
struct Layout {
    Quantity position, velocity, normal, id, zone, type, mass, time, step;
    std::vector<Quantity> fields;
    std::vector<std::pair<size_t, size_t>> duplicates;  ///< columns of one name, which must be equal
    std::optional<Units> units;
    Solver solver = Solver::other;
};

/// Goes by names and numbers of components alone. `label` names the file in errors.
Layout find_layout(std::span<const Column> columns, const std::string& label, const ReadOptions& options);

/// Whether `find_layout` would find a position without help.
bool has_position(std::span<const Column> columns);

Frame make_frame(const Layout& layout, std::span<const Column> columns, const std::string& label);
RunFacts make_facts(const Layout& layout, const Frame& first);

/// The three steps above.
Contents interpret(std::span<const Column> columns, const std::string& label, const ReadOptions& options);

}  // namespace mote
