#include "evaluation/report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "evaluation/html.hpp"
#include "evaluation/summary.hpp"
#include "report_assets.hpp"

namespace mote {
namespace {

using Json = nlohmann::ordered_json;

/// JSON that cannot close the script element which holds it.
std::string script_safe(const Json& data) {
    std::string safe;
    for (const char letter : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
        safe += letter == '<' ? "\\u003c" : std::string(1, letter);
    }
    return safe;
}

std::vector<std::vector<std::string>> trial_table(const Json& summary) {
    std::vector<std::vector<std::string>> trials{{"trajectory", "particles", "model", "no interaction"}};
    if (summary.contains("rigid")) trials[0].insert(trials[0].end(), {"centre, % of the width", "rotation, degrees"});
    for (const Json& trial : summary["per_trajectory"]) {
        trials.push_back({trial["name"], trial["particles"].dump(),
                          fmt::format("{:.4f}{}", trial["relative_error"].get<double>(),
                                      trial["diverged"] == true ? " (diverged)" : ""),
                          fmt::format("{:.4f}", trial["baseline_error"].get<double>())});
        if (!summary.contains("rigid")) continue;
        trials.back().push_back(fmt::format("{:.1f}", 100 * trial["center_error"].get<double>()));
        trials.back().push_back(fmt::format("{:.1f}", trial["rotation_error"].get<double>()));
    }
    return trials;
}

}  // namespace

std::string render_report(const Report& report, const Json& summary, const Json& playbacks) {
    const Json data{{"units", report.units},
                    {"dt", report.dt},
                    {"model", summary["curves"]},
                    {"baseline", summary["baseline"]["curves"]},
                    {"truth", summary["truth"]["curves"]},
                    {"playbacks", playbacks}};
    return filled(report_page, {{"title", escape_markup(report.title)},
                                {"style", std::string(report_style)},
                                {"facts", list_items(report.facts)},
                                {"warnings", list_items(report.warnings)},
                                {"summary", table_rows(summary_table(summary))},
                                {"rigid_note", summary.contains("rigid") ? "" : " hidden"},
                                {"trials", table_rows(trial_table(summary))},
                                {"data", script_safe(data)},
                                {"charts", std::string(report_charts)},
                                {"player", std::string(report_player)}});
}

}  // namespace mote
