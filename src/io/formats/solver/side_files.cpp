#include "io/formats/solver/side_files.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/files.hpp"
#include "core/nesting.hpp"
#include "core/text.hpp"
#include "io/formats/scanning.hpp"

namespace mote {
namespace {

using Json = nlohmann::json;

constexpr size_t largest_input = 1U << 16U, most_entries_searched = 200;

std::string read_input(const fs::path& path) {
    std::error_code absent;
    return fs::is_regular_file(path, absent) && fs::file_size(path, absent) <= largest_input ? read_file(path) : "";
}

Json read_side_json(const fs::path& path) {
    return parse_json<Json>(read_input(path), path.string(), nullptr, false, true);
}

const Json& member(const Json& object, const char* key) {
    static const Json absent;
    return object.is_object() && object.contains(key) ? object[key] : absent;
}

std::optional<double> positive(const Json& value) {
    return value.is_number() && value.get<double>() > 0 ? std::optional(value.get<double>()) : std::nullopt;
}

/// CB-Geo writes to `results/<uuid>` beside its input. An mpm.json among the frames counts too.
std::optional<fs::path> cbgeo_input(const fs::path& frame) {
    const fs::path folder = fs::absolute(frame).lexically_normal().parent_path();
    if (member(read_side_json(folder / "mpm.json"), "analysis").is_object()) return folder / "mpm.json";
    std::set<fs::path> fitting;
    for (const fs::path& above : {folder.parent_path(), folder.parent_path().parent_path()}) {
        std::error_code error;
        size_t searched = 0;
        for (fs::directory_iterator it(above, error), end; !error && it != end; it.increment(error)) {
            if (++searched > most_entries_searched) return std::nullopt;
            if (it->path().extension() != ".json") continue;
            if (member(member(read_side_json(*it), "analysis"), "uuid") == folder.filename().string())
                fitting.insert(*it);
        }
    }
    return fitting.size() == 1 ? std::optional(*fitting.begin()) : std::nullopt;
}

std::optional<double> only_friction_angle(const Json& materials) {
    if (!materials.is_array()) return std::nullopt;
    std::set<std::optional<double>> angles;
    for (const Json& material : materials) angles.insert(positive(member(material, "friction")));
    return angles.size() == 1 ? *angles.begin() : std::nullopt;
}

std::optional<Vec3> vector_in(const Json& list) {
    if (!list.is_array() || list.size() < 2 || list.size() > 3 || !std::ranges::all_of(list, &Json::is_number))
        return std::nullopt;
    Vec3 vector;
    for (size_t k = 0; k < list.size(); ++k) vector[k] = list[k].get<float>();
    return vector;
}

/// The `dt` of the section `solver`.
std::optional<double> solver_dt(std::string_view yaml) {
    for (bool inside = false; !yaml.empty();) {
        std::string_view line = take_line(yaml);
        if (!line.empty() && !is_blank(line[0]) && line[0] != '#') inside = line.starts_with("solver:");
        if (inside && take_word(line) == "dt:") return parse_number(take_word(line));
    }
    return std::nullopt;
}

}  // namespace

void add_cbgeo_facts(const fs::path& frame, Contents& contents, const ReadOptions& options) {
    const std::string stem = frame.stem().string();
    contents.frame.step = parse_exactly<int64_t>(stem.substr(stem.find_last_not_of("0123456789") + 1));
    const auto path = cbgeo_input(frame);
    if (!path) return;
    const Json input = read_side_json(*path);
    const Json& analysis = member(input, "analysis");
    if (const auto dt = positive(member(analysis, "dt")); dt && contents.frame.step) {
        contents.frame.time = *dt * static_cast<double>(*contents.frame.step);
    }
    contents.facts.gravity = vector_in(member(member(input, "external_loading_conditions"), "gravity"));
    if (!contents.facts.gravity) contents.facts.gravity = vector_in(member(analysis, "gravity"));
    if (const auto angle = only_friction_angle(member(input, "materials"))) {
        contents.facts.attributes.push_back({"friction_angle", "degree", {static_cast<float>(*angle)}});
    }
    options.note(
        fmt::format("took what {} says of the time step, gravity and friction angle", path->filename().string()));
}

void add_jax_sph_facts(const fs::path& frame, Contents& contents, const ReadOptions& options) {
    const std::string name = frame.filename().string();
    if (!name.starts_with("traj_")) return;
    contents.frame.step = parse_exactly<int64_t>(name.substr(5, name.find_first_not_of("0123456789", 5) - 5));
    const auto dt = solver_dt(read_input(frame.parent_path() / "config.yaml"));
    if (!dt || *dt <= 0 || !contents.frame.step) return;
    contents.frame.time = *dt * static_cast<double>(*contents.frame.step);
    options.note("took the solver's time step from config.yaml");
}

std::optional<double> arcsim_frame_time(const fs::path& frame) {
    return positive(member(read_side_json(frame.parent_path() / "conf.json"), "frame_time"));
}

}  // namespace mote
