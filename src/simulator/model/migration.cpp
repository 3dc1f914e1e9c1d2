#include "simulator/model/migration.hpp"

#include <nlohmann/json.hpp>

namespace mote {
namespace {

/// Version 2 added the stride. Files of version 1 may also lack `slots`, and an attribute's `logarithmic`.
void from_version_1(nlohmann::json& spec, nlohmann::json& domain) {
    spec["stride"] = 1;
    spec.emplace("slots", 0);
    for (const char* list : {"attributes", "boundary_attributes", "constants", "boundary_constants"}) {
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

}  // namespace

void migrate(std::map<std::string, std::string>& metadata, std::string& key) {
    const std::string version = metadata["version"];
    if (version != "1" && version != "2") return;
    const auto parse = [&](const char* name) { return nlohmann::json::parse(metadata[key = name]); };
    nlohmann::json domain = parse("domain");
    const nlohmann::json scales = parse("scales");
    nlohmann::json spec = parse("spec");
    key = "spec, scales or domain";
    if (version == "1") from_version_1(spec, domain);
    metadata["stages"] = stages_of_version_2(spec, scales).dump();
    metadata["spec"] = spec.dump();
    metadata["domain"] = domain.dump();
    if (metadata.contains("run")) {  // a checkpoint, from before validations were planned for
        nlohmann::json run = parse("run");
        run.emplace("parent", nlohmann::json::object());
        run.emplace("rate", 0.0);
        run.emplace("validation_due", false);
        metadata["run"] = run.dump();
    }
    metadata["version"] = std::to_string(model_version);
}

}  // namespace mote
