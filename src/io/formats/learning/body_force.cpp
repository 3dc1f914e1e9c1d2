#include "io/formats/learning/body_force.hpp"

#include <fmt/format.h>

#include <regex>

#include "core/files.hpp"
#include "core/text.hpp"

namespace mote {
namespace {

constexpr size_t longest_source = 1U << 16U, longest_code = 600;

/// Without comments, docstrings and spaces.
std::string bare_code(std::string_view source) {
    std::string code;
    while (!source.empty()) {
        size_t length = 1;
        if (source.starts_with('#')) {
            length = std::min(source.find('\n'), source.size());
        } else if (source.starts_with(R"(""")")) {
            length = std::min(source.find(R"(""")", 3), source.size() - 3) + 3;
        } else {
            code += trimmed(source.substr(0, 1));
        }
        source.remove_prefix(length);
    }
    return code;
}

/// Such as "0.0,-1.0".
std::optional<Vec3> vector_from(std::string_view list) {
    Vec3 vector;
    for (size_t axis = 0; axis < 3 && !list.empty(); ++axis) {
        const std::string_view item = list.substr(0, list.find(','));
        const std::optional<double> value = parse_number(item);
        if (!value) return std::nullopt;
        vector[axis] = static_cast<float>(*value);
        list.remove_prefix(std::min(item.size() + 1, list.size()));
    }
    return list.empty() && is_finite(vector) ? std::optional(vector) : std::nullopt;
}

std::optional<BodyForce> recognise(const std::string& source) {
    const std::string code = bare_code(source),
                      function = code.substr(std::min(code.rfind("defforce_fn("), code.size()));
    if (function.size() > longest_code) return std::nullopt;
    static const std::string head = R"(defforce_fn\((\w+)[^()]*\)(?:->[\w.]+)?:return)",
                             list = R"(jnp\.array\(\[([^\]]+)\]\))";
    static const std::regex constant(head + list),
        stepped(head + R"(jnp\.where\(\1\[([012])\]>([^,]+),)" + list + "," + list + R"(,?\))");
    std::smatch match;
    if (std::regex_match(function, match, constant)) {
        if (const auto value = vector_from(match.str(2))) return BodyForce{*value, *value};
    } else if (std::regex_match(function, match, stepped)) {
        const auto above = vector_from(match.str(4)), below = vector_from(match.str(5));
        const auto level = parse_number(match.str(3));
        if (above && below && level)
            return BodyForce{*below, *above, std::stoul(match.str(2)), static_cast<float>(*level)};
    }
    return std::nullopt;
}

/// By the metadata's `case`, or a folder named as 2D_DAM_5740_20kevery100 is.
std::optional<BodyForce> force_of_case(const fs::path& folder, const Metadata& metadata) {
    if (metadata.has("mote")) return std::nullopt;
    std::string name = lower_case(metadata.text("case"));
    const std::string title =
        lower_case(fs::absolute(folder / "x").lexically_normal().parent_path().filename().string());
    if (name.empty() && (title.starts_with("2d_") || title.starts_with("3d_"))) {
        name = title.substr(3, title.find('_', 3) - 3);
    }
    const auto g = static_cast<float>(metadata.amount("g_ext_magnitude").value_or(1));
    if (name.starts_with("dam") || name == "db") return BodyForce{{0, -g, 0}, {0, -g, 0}};
    if (name.starts_with("rpf")) return BodyForce{{g, 0, 0}, {-g, 0, 0}};
    return std::nullopt;
}

std::string describe_force(const BodyForce& force) {
    const auto show = [](Vec3 a) { return fmt::format("({}, {}, {})", a.x, a.y, a.z); };
    if (force.uniform()) return "gravity " + show(force.below);
    return fmt::format("an acceleration of {} up to {} = {} and {} beyond", show(force.below), "xyz"[force.axis],
                       force.level, show(force.above));
}

}  // namespace

std::optional<BodyForce> lagrangebench_force(const fs::path& folder, const Metadata& metadata,
                                             const ReadOptions& options) {
    const fs::path script = folder / "force.py";
    const bool present = is_file(script);
    if (const auto force = present ? recognise(read_file(script, longest_source)) : std::nullopt) {
        options.note("force.py is not run; its built-in equivalent is " + describe_force(*force));
        return force;
    }
    const std::optional<BodyForce> force = force_of_case(folder, metadata);
    if (present) {
        options.warn(fmt::format(
            "{} is not one that mote knows, and is never run: {}; --gravity gives a uniform force", script.string(),
            force ? "using the published case's " + describe_force(*force) : "its force is left out"));
    } else if (force) {
        options.note("using the published case's " + describe_force(*force));
    }
    return force;
}

}  // namespace mote
