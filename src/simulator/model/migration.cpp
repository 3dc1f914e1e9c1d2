#include "simulator/model/migration.hpp"

#include <nlohmann/json.hpp>

namespace mote {
namespace {

constexpr std::array attribute_lists{"attributes", "boundary_attributes", "constants", "boundary_constants"};

/// Version 2 added the stride. Files of version 1 may also lack `slots`, and an attribute's `logarithmic`.
void from_version_1(nlohmann::json& spec, nlohmann::json& domain) {
    spec["stride"] = 1;
    spec.emplace("slots", 0);
    for (const char* list : attribute_lists) {
        for (nlohmann::json& attribute : domain.at(list)) {
            const double low = attribute.at("range").at("low"), high = attribute.at("range").at("high");
            attribute.emplace("logarithmic", low > 0 && high >= 8 * low);
        }
    }
}

/// Version 3 states what version 2 left to be inferred, and names the columns that were fixed until then.
nlohmann::json stages_of_version_2(const nlohmann::json& spec, const nlohmann::json& scales) {
    return {{"kind", spec.at("slots") > 0 ? "molecule" : "material"},
            {"springs", !scales.at("springs").empty()},
            {"incompressible", scales.at("density_ceiling") > 0},
            {"features", {"velocity",           "direction",
                          "acceleration",       "impulse",
                          "prescribed",         "mass",
                          "attributes",         "density",
                          "density_rate",       "density_gradient",
                          "wall_cover",         "wall_normal",
                          "wall_near",          "wall_touch",
                          "wall_touch_normal",  "wall_depth",
                          "wall_depth_normal",  "wall_impact",
                          "wall_impact_normal", "wall_slip",
                          "wall_attributes"}},
            {"outputs", {"velocity", "position", "hold"}}};
}

/// Version 4 added pair impulses, bodies and the watch. A model that saw walls or handles move learned their effect
/// from absolute velocities, and keeps those. What a material can store, and whether it sticks, was not measured, so
/// both may be.
void from_version_3(nlohmann::json& spec, nlohmann::json& scales, nlohmann::json& domain, nlohmann::json& stages) {
    const bool moving_walls = domain.at("saw_moving_boundary"), handles = domain.at("saw_prescribed");
    const nlohmann::json unknown{{"low", nullptr}, {"high", nullptr}}, still{{"low", 0}, {"high", 0}};
    spec["pair_impulses"] = false;
    stages["absolute_supports"] = moving_walls || handles;
    scales["release"] = domain.at("speed").at("high");
    scales["medium"] = nlohmann::json::array();
    domain["saw_hanging"] = true;
    domain["depth"] = domain["crowding"] = unknown;
    domain["wall_speed"] = moving_walls ? unknown : still;
}

/// Version 5 added pooled tokens, and with them models that are free of a scale.
void from_version_4(nlohmann::json& spec, nlohmann::json& scales, nlohmann::json& domain) {
    spec.update({{"token_size", 1}, {"step", 0}, {"particle_width", 16}});
    scales["standoff"] = 0;
    domain["reference"] = {{"spacing", 0}, {"gravity", 0}, {"density", 0}, {"particles", 0}, {"complete", false}};
    for (const char* list : attribute_lists) {
        for (nlohmann::json& attribute : domain.at(list)) attribute.update({{"optional", false}, {"usual", 0}});
    }
}

/// A checkpoint from before validations were planned for.
void from_early_checkpoint(nlohmann::json& run) {
    run.emplace("parent", nlohmann::json::object());
    run.emplace("rate", 0.0);
    run.emplace("validation_due", false);
}

}  // namespace

void migrate(std::map<std::string, std::string>& metadata, std::string& key) {
    const std::string version = metadata["version"];
    if (version != "1" && version != "2" && version != "3" && version != "4") return;
    const auto parse = [&](const char* name) { return nlohmann::json::parse(metadata[key = name]); };
    nlohmann::json domain = parse("domain"), scales = parse("scales"), spec = parse("spec");
    nlohmann::json stages = version >= "3" ? parse("stages") : nlohmann::json();
    key = "spec, scales or domain";
    if (version == "1") from_version_1(spec, domain);
    if (version < "3") stages = stages_of_version_2(spec, scales);
    if (version < "4") from_version_3(spec, scales, domain, stages);
    from_version_4(spec, scales, domain);
    metadata["stages"] = stages.dump();
    metadata["spec"] = spec.dump();
    metadata["scales"] = scales.dump();
    metadata["domain"] = domain.dump();
    if (metadata.contains("run")) {
        nlohmann::json run = parse("run");
        from_early_checkpoint(run);
        metadata["run"] = run.dump();
    }
    metadata["version"] = std::to_string(model_version);
}

}  // namespace mote
